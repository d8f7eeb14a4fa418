"""Safetensors."""

from natsort import natsorted
from safetensors import SafetensorError, safe_open

from dirichlens.readers.source import Entry, InputFile

_NUMPY_TYPES = {"BOOL", "F16", "F32", "F64", "C64"} | {
    f"{sign}{bits}" for sign in "IU" for bits in (8, 16, 32, 64)
}


def read_safetensors(source: InputFile) -> list[Entry]:
    try:
        with safe_open(source.path, "numpy") as file:
            # The format sorts its tensors, so the order in which they were saved is lost.
            slices = {key: file.get_slice(key) for key in natsorted(file.keys())}
            types = {key: part.get_dtype() for key, part in slices.items()}
            wanted = [
                key
                for key, part in slices.items()
                if source.admit(key, part.get_shape(), 8 if types[key].endswith("64") else 4)
            ]
            if all(types[key] in _NUMPY_TYPES for key in wanted):
                return [source.entry(key, file.get_tensor(key)) for key in wanted]

        # NumPy has no bfloat16 or float8.
        from dirichlens.readers.torch_files import tensor_entry

        with safe_open(source.path, "pt") as file:
            return [tensor_entry(source, key, file.get_tensor(key)) for key in wanted]
    except SafetensorError as error:
        raise source.damaged(error) from error
