"""PyTorch's .pt and .pth, loaded as weights only."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.archives import ZIP_ERRORS, open_zip
from dirichlens.readers.examples import MANY
from dirichlens.readers.source import Entry, InputFile
from dirichlens.readers.stored_arrays import StoredArray, load_arrays

_DEEPEST = 16

# A tensor, the batches of one, or a list of labels; with a notice on how it was found.
_Found = tuple[str | None, list[torch.Tensor] | Array, list[str]]


def read_torch(source: InputFile) -> list[Entry]:
    others: list[str] = []
    stored = [_stored(source, *found) for found in _walk(source, None, _load(source), 0, others)]
    source.leave_out([] if source.options.layers else others, "not an array")
    return load_arrays(source, stored)


def _stored(
    source: InputFile, key: str | None, parts: list[torch.Tensor] | Array, notices: list[str]
) -> StoredArray:
    if isinstance(parts, np.ndarray):
        return StoredArray(
            key, parts.shape, parts.itemsize, parts.dtype.kind == "f", lambda: [source.entry(key, parts)]
        )
    if key and key.endswith(".weight"):
        notices.append("This looks like a model's weights. Dirichlens is meant for its activations.")

    def load() -> list[Entry]:
        entry = tensor_entry(source, key, parts[0] if len(parts) == 1 else torch.cat(parts), *notices)
        entry.joined = len(parts) > 1
        return [entry]

    return StoredArray(key, _joined_shape(parts), parts[0].itemsize, parts[0].is_floating_point(), load)


def tensor_entry(source: InputFile, key: str | None, tensor: torch.Tensor, *notices: str) -> Entry:
    try:
        entry = source.entry(key, to_array(tensor), *notices)
    except (TypeError, RuntimeError) as error:
        raise InputError(f"{source.where(key)} cannot be read as an array of numbers: {error}") from error
    if tensor.is_floating_point() and tensor.itemsize < 4:
        entry.notices.append(f"Upcast {str(tensor.dtype).removeprefix('torch.')} to float32.")
    return entry


def to_array(tensor: torch.Tensor) -> Array:
    """Any tensor's values, whatever its device, layout, type or place in a graph."""
    tensor = tensor.detach().cpu()
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    return (tensor.float() if tensor.is_floating_point() and tensor.itemsize < 4 else tensor).numpy(
        force=True
    )


def _load(source: InputFile) -> Any:
    if zipfile.is_zipfile(source.path):
        open_zip(source.path, source.budget.limits, name=source.name).close()
    try:
        # Sparse indices are checked because a wrong one would read outside the tensor.
        with (
            source.path.open("rb") as stream,
            warnings.catch_warnings(),
            torch.sparse.check_sparse_tensor_invariants(),
        ):
            warnings.simplefilter("ignore")
            return torch.load(stream, map_location="cpu", weights_only=True)
    except MemoryError:
        raise
    except Exception as error:  # torch reports a damaged file through a dozen unrelated types
        held = re.search(r"GLOBAL ([\w.]+)|(TorchScript)", str(error))
        if held is None and (protocol := _pickle_protocol(source)):
            raise InputError(
                f"{source.name} was saved with pickle_protocol={protocol}, which PyTorch cannot load without "
                "the risk of running code. Save it again without that argument: torch.save(tensors, file)."
            ) from error
        if held is None:
            cause = (
                "not readable as tensors" if isinstance(error, pickle.UnpicklingError) else str(error)[:100]
            )
            raise source.damaged(cause) from error
        raise InputError(
            f"{source.name} holds a pickled model or other object ({held[1] or held[2]}), and loading one "
            "can run code. Save the activations again as plain tensors: "
            "torch.save({'layer1': torch.as_tensor(X)}, file). "
            "dirichlens_torch.extract gets them from a model."
        ) from error


def _pickle_protocol(source: InputFile) -> int:
    """The protocol if it is too new for a weights-only load, or else 0."""
    with suppress(*ZIP_ERRORS, StopIteration, UnicodeError), zipfile.ZipFile(source.path) as archive:
        pickled = archive.read(next(name for name in archive.namelist() if name.endswith("/data.pkl")))
        return pickled[1] if pickled[:2] in (b"\x80\x04", b"\x80\x05") else 0
    return 0


def _walk(source: InputFile, key: str | None, saved: Any, depth: int, others: list[str]) -> Iterator[_Found]:
    """The arrays in what was saved. The names of all else go into `others`."""
    if depth > _DEEPEST:
        raise InputError(f"{source.name} nests lists or dicts more than {_DEEPEST} deep.")
    children: list[tuple[Any, Any]] = []
    if isinstance(saved, torch.Tensor):
        yield key, [saved], []
    elif isinstance(saved, Mapping):
        children = list(saved.items())
    elif isinstance(saved, list | tuple) and saved:
        if all(isinstance(item, str | int | float) for item in saved):
            yield key, np.array(saved), []
        elif batches := _as_batches(source, saved):
            yield (
                key,
                batches,
                [f"Joined a list of {len(saved)} tensors by rows. Set lists to layers to part them."],
            )
        else:
            children = list(enumerate(saved))
    elif isinstance(saved, str | int | float) and np.array(saved).dtype != object:
        yield key, np.array(saved), []
    elif key is not None:
        others.append(key)
    doubtful = source.options.lists == "auto" and isinstance(saved, list | tuple) and _can_join(saved)
    notice = ["Took each tensor of a list as a layer. Set lists to batches to join them."] if doubtful else []
    for name, child in children:
        for found, parts, notices in _walk(
            source, f"{key}/{name}" if key else str(name), child, depth + 1, others
        ):
            yield found, parts, notices + notice


def _can_join(items: Sequence[Any]) -> bool:
    tensors = all(isinstance(item, torch.Tensor) and item.layout == torch.strided for item in items)
    return len(items) > 1 and tensors and len({(item.ndim, item.shape[1:]) for item in items}) == 1


def _as_batches(source: InputFile, items: Sequence[Any]) -> list[torch.Tensor] | None:
    """The list as pieces of one array, if that is what it is."""
    how = source.options.lists
    if how in ("layers", "examples") or not _can_join(items):
        return None
    first = items[0]
    if first.ndim == 0 or (first.ndim == 1 and first.is_floating_point() and len(set(map(len, items))) == 1):
        return [item[None] for item in items]
    # Layers see equally many examples, whereas a loader's last batch is short.
    lengths = len({len(item) for item in items})
    # With many lengths they may as well be each example's tokens, which the user is asked about.
    uneven = lengths > 1 and not (lengths > 3 and len(items) >= MANY and first.ndim == 2)
    return list(items) if how == "batches" or uneven or first.ndim == 1 or len(first) == 1 else None


def _joined_shape(parts: list[torch.Tensor]) -> tuple[int, ...]:
    return tuple(parts[0].shape) if len(parts) == 1 else (sum(map(len, parts)), *parts[0].shape[1:])
