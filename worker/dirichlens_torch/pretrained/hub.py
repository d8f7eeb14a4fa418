"""Fetching a model's files from Hugging Face, with a time limit on every request."""

import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from dirichlens.errors import InputError

_SETTINGS = (".json", ".txt", ".model", ".spm", ".codes")
_WEIGHTS = "model.safetensors"


def model_folder(name: str, revision: str, *, local: bool) -> Path:
    """Download the model unless it is cached. With `local`, `name` may be a folder."""
    if find_spec("transformers") is None:
        raise InputError(
            "Pretrained models need the transformers package. Install Dirichlens's transformers extra."
        )
    folder = Path(name) if local and Path(name).is_dir() else _fetch(name, revision)
    if not any(folder.glob("model*.safetensors")):
        raise InputError(f"{name} has no safetensors weights. Other formats are pickles, which can run code.")
    return folder


def _fetch(name: str, revision: str) -> Path:
    from huggingface_hub import try_to_load_from_cache

    try:
        return _download(name, revision)
    # Besides its own errors, the client lets those of its HTTP library through, and versions differ in which.
    except Exception as error:
        with suppress(ValueError):
            config = try_to_load_from_cache(name, "config.json", revision=revision)
            if isinstance(config, str):
                folder = Path(config).parent
                if all((folder / file).is_file() for file in _weight_files(folder)):
                    return folder
        raise InputError(f"The model {name} cannot be fetched from Hugging Face: {_cause(error)}") from error


def _download(name: str, revision: str) -> Path:
    from huggingface_hub import HfApi, constants

    # `snapshot_download` would wait for ever for the list of files.
    api = HfApi()
    listed = api.model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT).siblings or []
    files = [each.rfilename for each in listed if "/" not in each.rfilename]
    folder = Path(api.hf_hub_download(name, "config.json", revision=revision)).parent
    commit = folder.name
    for file in files:
        if file.endswith(_SETTINGS):
            api.hf_hub_download(name, file, revision=commit)
    # Weights come last, so that a folder with all of them is whole.
    for file in [_WEIGHTS] if _WEIGHTS in files else sorted(_weight_files(folder).intersection(files)):
        api.hf_hub_download(name, file, revision=commit)
    return folder


def _weight_files(folder: Path) -> set[str]:
    index = folder / f"{_WEIGHTS}.index.json"
    if (folder / _WEIGHTS).is_file() or not index.is_file():
        return {_WEIGHTS}
    return set(json.loads(index.read_bytes())["weight_map"].values())


def _cause(error: Exception) -> str:
    from huggingface_hub import errors

    remedies: dict[type[Exception], str] = {
        errors.HFValidationError: 'it is neither a folder nor a name of the form "owner/model".',
        errors.GatedRepoError: "it is gated. Accept its terms on the hub, and set HF_TOKEN.",
        errors.RepositoryNotFoundError: "there is none of that name. For a private one, set HF_TOKEN.",
        errors.RevisionNotFoundError: "it has no such revision.",
        errors.RemoteEntryNotFoundError: "it has no config.json, so it is not a model of transformers.",
        errors.OfflineModeIsEnabled: "it is not in the cache, and HF_HUB_OFFLINE is set.",
    }
    for kind, remedy in remedies.items():
        if isinstance(error, kind):
            return remedy
    detail = " ".join(str(error).split())[:300].rstrip(".")
    return f"{type(error).__name__}: {detail}. Try again; the files that came whole are kept."
