"""One matrix, saved by each format's own library."""

import io
import json
import zipfile

import h5py
import numpy as np
import pandas as pd
import safetensors.numpy


def _torch(path, values):
    import torch

    torch.save(torch.as_tensor(values), path)


def _hdf5(path, values):
    with h5py.File(path, "w") as file:
        file.create_dataset("acts", data=values, compression="gzip")


def _json_lines(path, values):
    path.write_text("".join(json.dumps({"embedding": row}) + "\n" for row in values.tolist()))


def npy_bytes(values):
    buffer = io.BytesIO()
    np.save(buffer, values)
    return buffer.getvalue()


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, npy_bytes(content) if isinstance(content, np.ndarray) else content)
    return path


WRITERS = {
    ".npy": np.save,
    ".npz": np.savez_compressed,
    ".safetensors": lambda path, values: safetensors.numpy.save_file({"acts": values}, path),
    ".pt": _torch,
    ".pth": _torch,
    ".h5": _hdf5,
    ".parquet": lambda path, values: pd.DataFrame(values).rename(columns=str).to_parquet(path),
    ".feather": lambda path, values: pd.DataFrame(values).rename(columns=str).to_feather(path),
    ".jsonl": _json_lines,
    ".csv": lambda path, values: pd.DataFrame(values.astype(float)).to_csv(path),
    ".tsv": lambda path, values: np.savetxt(path, values, delimiter="\t"),
    ".txt": np.savetxt,
    ".txt.gz": np.savetxt,
    ".zip": lambda path, values: write_zip(path, {"acts.npy": values}),
}


def write(path, values):
    WRITERS["".join(path.suffixes)](path, values)
    return path
