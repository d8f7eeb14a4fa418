"""NumPy's .npy and .npz, and SciPy's sparse .npz."""

import math
import tokenize
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO
from zipfile import ZipFile, ZipInfo

from numpy.lib import format as npy

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers import sparse
from dirichlens.readers.archives import ZIP_ERRORS, open_zip
from dirichlens.readers.source import Entry, InputFile
from dirichlens.readers.stored_arrays import StoredArray, load_arrays
from dirichlens.readers.tables import FLOAT8, array_entries

_HEADER_ERRORS = (ValueError, TypeError, SyntaxError, tokenize.TokenError)
_SCIPY_PARTS = {*sparse.PARTS, "shape", "format", "_is_array", "row", "col", "coords", "offsets"}


def read_npy(source: InputFile) -> list[Entry]:
    entries = load_arrays(
        source, [_stored(source, None, lambda: source.path.open("rb"), source.path.stat().st_size)]
    )
    for entry in entries:
        entry.filler = 0  # as open_memmap leaves the rows that were not written
    return entries


def read_npz(source: InputFile) -> list[Entry]:
    with open_zip(source.path, source.budget.limits, name=source.name) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        # np.savez(file, X) gives its one array a name that says nothing.
        unnamed = list(members) == ["arr_0"]
        try:
            stored = {
                name: _stored(
                    source, None if unnamed else name, partial(archive.open, member), member.file_size
                )
                for name, member in members.items()
            }
            if {"data", "shape"} <= stored.keys() and stored.keys() & {"indptr", "format"}:
                parts = {name: stored.pop(name) for name in members if name in _SCIPY_PARTS}
                return load_arrays(source, [_sparse(source, parts), *stored.values()])
            return load_arrays(source, stored.values())
        except ZIP_ERRORS as error:
            raise source.damaged(error) from error


def check_zipped_npy(source: InputFile, archive: ZipFile, member: ZipInfo) -> None:
    """Apply the limits to a member's header. If it has none, identifying the file will say what it is."""
    with suppress(*ZIP_ERRORS), archive.open(member) as stream:
        if stream.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX:
            stored = _stored(source, None, partial(archive.open, member), member.file_size)
            source.admit(None, stored.shape, stored.itemsize, usable=not stored.pickled)


def _stored(source: InputFile, key: str | None, opened: Callable[[], IO[bytes]], size: int) -> StoredArray:
    with opened() as stream:
        try:
            major, _ = npy.read_magic(stream)
            shape, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(stream)
        except _HEADER_ERRORS as error:
            float8 = "'<f1'" in str(error)
            raise InputError(f"{source.where(key)} {FLOAT8}") if float8 else source.damaged(error) from error
        needed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if min(shape, default=0) < 0:
        raise source.damaged(f"its header gives the shape {shape}")

    def load() -> list[Entry]:
        if dtype.hasobject:
            raise InputError(
                f"{source.where(key)} holds pickled Python objects, and loading those can run code. "
                "Save it again: a dict of arrays with np.savez(file, **arrays), numbers with "
                "np.save(file, np.asarray(X, float)), and text labels as np.asarray(labels, str)."
            )
        if present < needed:
            raise source.damaged(
                f"an array of shape {shape} needs {needed:,} bytes, and {present:,} are there"
            )
        if present > needed:
            raise InputError(
                f"{source.where(key)} goes on after its array, as when np.save is called several times on "
                "one open file. Save the arrays with np.savez, or join them and save once."
            )
        try:
            with opened() as stream:
                values = npy.read_array(stream, allow_pickle=False)
        except ValueError as error:
            raise source.damaged(error) from error
        return array_entries(source, key, values)

    return StoredArray(key, shape, dtype.itemsize, dtype.kind == "f" or dtype == "V2", load, dtype.hasobject)


def _sparse(source: InputFile, parts: dict[str, StoredArray]) -> StoredArray:
    """A matrix from `scipy.sparse.save_npz`, or its parts saved by name with `np.savez`."""
    size = parts["shape"].load()[0].values
    if size.ndim != 1 or size.dtype.kind not in "iu" or (size < 0).any():
        raise source.damaged("its sparse matrix has no shape")
    shape = tuple(size.tolist())

    def load() -> list[Entry]:
        from scipy.sparse import load_npz

        # This checks each part's size against its header, which SciPy would trust.
        arrays: dict[str, Array] = {name: part.load()[0].values for name, part in parts.items()}
        try:
            if "format" in arrays:
                return [sparse.dense_entry(source, None, load_npz(source.path))]
            by_rows = len(arrays["indptr"]) == shape[0] + 1
            return [sparse.compressed_entry(source, None, shape, arrays, by_rows)]
        except InputError:
            raise
        except (KeyError, ValueError, TypeError, IndexError) as error:
            raise source.damaged(error) from error

    return StoredArray(None, shape, parts["data"].itemsize, True, load)
