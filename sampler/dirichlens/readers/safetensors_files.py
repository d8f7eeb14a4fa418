"""Safetensors."""

from functools import partial

from natsort import natsorted
from safetensors import SafetensorError, safe_open

from dirichlens.readers.source import Entry, InputFile
from dirichlens.readers.stored_arrays import StoredArray, load_arrays

_NUMPY_TYPES = {"BOOL", "F16", "F32", "F64", "C64"} | {
    f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64)
}


def read_safetensors(source: InputFile) -> list[Entry]:
    try:
        with safe_open(source.path, "numpy") as file:
            # The format sorts its tensors, so the order in which they were saved is lost.
            slices = {key: file.get_slice(key) for key in natsorted(file.keys())}
            headers = {key: (tuple(part.get_shape()), part.get_dtype()) for key, part in slices.items()}
        # NumPy has no bfloat16 or float8.
        plain = all(kind in _NUMPY_TYPES for _, kind in headers.values())
        with safe_open(source.path, "numpy" if plain else "pt") as file:

            def load(key: str) -> list[Entry]:
                if plain:
                    return [source.entry(key, file.get_tensor(key))]
                from dirichlens.readers.torch_files import tensor_entry

                return [tensor_entry(source, key, file.get_tensor(key))]

            stored = [
                StoredArray(key, shape, 8 if kind.endswith("64") else 4, "F" in kind, partial(load, key))
                for key, (shape, kind) in headers.items()
            ]
            return load_arrays(source, stored)
    except SafetensorError as error:
        raise source.damaged(error) from error
