"""Zip and gzip, unpacked within the limits."""

import gzip
import lzma
import shutil
import zipfile
import zlib
from pathlib import Path

from dirichlens.errors import InputError
from dirichlens.readers.formats import is_whole_zip
from dirichlens.readers.options import ReadLimits
from dirichlens.readers.source import Budget, InputFile

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, OSError)

_BLOCK = 2**20


def open_zip(path: Path, limits: ReadLimits, *, name: str | None = None) -> zipfile.ZipFile:
    """Open a zip whose declared size is within the limit. `zipfile` never gives more than is declared."""
    name = name or path.name
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(
            f"{name} is truncated or damaged: its zip directory is unreadable ({error})."
        ) from error
    try:
        members = archive.infolist()
        if not is_whole_zip(archive):
            raise InputError(f"{name} is truncated or damaged: its zip directory is missing.")
        Budget(limits).check_bytes(name, sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise InputError(f"{name} is protected by a password. Zip it again without one.")
    except InputError:
        archive.close()
        raise
    return archive


def unzip(source: InputFile, archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> None:
    """Write one member to `target`, which the caller names: a member's own name is never used as a path."""
    source.budget.unpack(source.name, member.file_size)
    with target.open("wb") as unpacked:
        try:
            with archive.open(member) as packed:
                shutil.copyfileobj(packed, unpacked, _BLOCK)
        except ZIP_ERRORS as error:
            raise source.damaged(error) from error


def gunzip(source: InputFile, target: Path) -> None:
    """Unpack to `target`. Gzip declares no size that can be trusted, so bytes are counted as they come."""
    try:
        with gzip.open(source.path) as packed, target.open("wb") as unpacked:
            while block := packed.read(_BLOCK):
                source.budget.unpack(source.name, len(block))
                unpacked.write(block)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise source.damaged(error) from error
