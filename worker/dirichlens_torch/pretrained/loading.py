"""Loading a model by name: safetensors weights only, and none of the repository's code."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import torch
from torch import nn

from dirichlens.errors import InputError

Modality = Literal["images", "text"]

_FILES = ["*.json", "*.txt", "*.model", "model.safetensors", "model-*.safetensors"]
_SAFELY = {"trust_remote_code": False, "local_files_only": True}


def model_folder(name: str, revision: str, *, local: bool) -> Path:
    """Download the model unless it is cached. With `local`, `name` may be a folder."""
    if find_spec("transformers") is None:
        raise InputError(
            "Pretrained models need the transformers package. Install Dirichlens's transformers extra."
        )
    from huggingface_hub import snapshot_download

    if local and Path(name).is_dir():
        folder = Path(name)
    else:
        with _explained(f"The model {name} cannot be fetched from Hugging Face"):
            folder = Path(
                snapshot_download(name, revision=revision, allow_patterns=_FILES, ignore_patterns="*/*")
            )
    if not any(folder.glob("model*.safetensors")):
        raise InputError(f"{name} has no safetensors weights. Other formats are pickles, which can run code.")
    return folder


def load_model(name: str, folder: Path, modality: Modality) -> tuple[nn.Module, Any]:
    """The part of the model that encodes `modality`, and its image processor or tokenizer."""
    from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoTokenizer

    with _explained(f"The model {name} cannot be loaded"):
        config = AutoConfig.from_pretrained(folder, **_SAFELY)
        if getattr(config, "quantization_config", None):
            raise ValueError(
                "it is quantised, which takes code from elsewhere. Use its unquantised original."
            )
        # A configuration may name kernels on the hub for these two; "eager" is transformers' own code.
        model, loading = AutoModel.from_pretrained(
            folder,
            use_safetensors=True,
            output_loading_info=True,
            dtype=torch.float32,
            attn_implementation="eager",
            experts_implementation="eager",
            **_SAFELY,
        )
        _refuse_random_weights(model, loading["missing_keys"])
    tower, wanted = ("text_model", "input_ids") if modality == "text" else ("vision_model", "pixel_values")
    if hasattr(model, tower):
        model = getattr(model, tower)
    elif model.main_input_name != wanted:
        remedy = "Give it images." if modality == "text" else "Give it a file of text, one example a line."
        raise InputError(f"{name} does not take {modality}. {remedy}")
    elif modality == "text" and config.is_encoder_decoder:
        model = model.get_encoder()
    with _explained(f"The model {name} has no usable preprocessing for {modality}"):
        if modality == "images":
            return model, AutoImageProcessor.from_pretrained(folder, backend="pil", **_SAFELY)
        # Padding on the left would shift the positions of the real tokens.
        tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="right", **_SAFELY)
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token
        return model, tokenizer


def _refuse_random_weights(model: Any, missing: Iterable[str]) -> None:
    """transformers fills what a file lacks with random numbers, whose complexity nobody wants to know."""
    for name in sorted(missing):
        if name.startswith("pooler."):
            model.pooler = None  # Models trained for another task are saved without one, and run without.
        elif not name.endswith(("num_batches_tracked", "mask_token")):
            raise ValueError(f"its file has no weights for {name}.")


@contextmanager
def _explained(what: str) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        raise InputError(f"{what}: {' '.join(str(error).split())[:400]}") from error
