"""NumPy's .npy and .npz."""

import math
import tokenize
from contextlib import suppress
from typing import IO
from zipfile import ZipFile, ZipInfo

from numpy.lib import format as npy

from dirichlens.errors import InputError
from dirichlens.readers.archives import ZIP_ERRORS, open_zip
from dirichlens.readers.columns import array_entry
from dirichlens.readers.source import Entry, InputFile

_HEADER_ERRORS = (ValueError, TypeError, SyntaxError, tokenize.TokenError)


def read_npy(source: InputFile) -> list[Entry]:
    with source.path.open("rb") as stream:
        wanted = _admit(source, None, stream, source.path.stat().st_size)
    return [_load(source, None, source.path.open("rb"))] if wanted else []


def read_npz(source: InputFile) -> list[Entry]:
    with open_zip(source.path, source.budget.limits, name=source.name) as archive:
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        # np.savez(file, X) gives its one array a name that says nothing.
        keys: dict[str | None, str] = (
            {None: "arr_0"} if list(members) == ["arr_0"] else {k: k for k in members}
        )
        try:
            wanted = []
            for key, name in keys.items():
                with archive.open(members[name]) as stream:
                    if _admit(source, key, stream, members[name].file_size):
                        wanted.append(key)
            return [_load(source, key, archive.open(members[keys[key]])) for key in wanted]
        except ZIP_ERRORS as error:
            raise source.damaged(error) from error


def check_zipped_npy(source: InputFile, archive: ZipFile, member: ZipInfo) -> None:
    """Apply the limits to a member's header. If it has none, identifying the file will say what it is."""
    with suppress(*ZIP_ERRORS), archive.open(member) as stream:
        if stream.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX:
            stream.seek(0)
            _admit(source, None, stream, member.file_size)


def _admit(source: InputFile, key: str | None, stream: IO[bytes], size: int) -> bool:
    try:
        major, _ = npy.read_magic(stream)
        shape, _, dtype = (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(stream)
    except _HEADER_ERRORS as error:
        raise source.damaged(error) from error
    if min(shape, default=0) < 0:
        raise source.damaged(f"its header gives the shape {shape}")
    if not source.admit(key, shape, dtype.itemsize, usable=not dtype.hasobject):
        return False
    if dtype.hasobject:
        raise InputError(
            f"{source.where(key)} holds pickled Python objects, and loading those can run code. "
            "Save it again: a dict of arrays with np.savez(file, **arrays), numbers with "
            "np.save(file, np.asarray(X, float)), and text labels as np.asarray(labels, str)."
        )
    needed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if present < needed:
        raise source.damaged(f"an array of shape {shape} needs {needed:,} bytes, and {present:,} are there")
    if present > needed:
        raise InputError(
            f"{source.where(key)} goes on after its array, as when np.save is called several times on one "
            "open file. Save the arrays with np.savez, or join them and save once."
        )
    return True


def _load(source: InputFile, key: str | None, stream: IO[bytes]) -> Entry:
    try:
        with stream:
            values = npy.read_array(stream, allow_pickle=False)
    except ValueError as error:
        raise source.damaged(error) from error
    return array_entry(source, key, values)
