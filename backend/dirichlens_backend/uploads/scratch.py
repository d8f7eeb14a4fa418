"""The files of one request, which a refusal does not leave behind."""

import errno
import hashlib
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self, TypeVar

from fastapi import UploadFile
from sqlalchemy.orm import Session

from dirichlens.readers.source import byte_size
from dirichlens_store.errors import FileRemoved, StorageFull, TooLarge, Unavailable
from dirichlens_store.settings import MIB, Settings
from dirichlens_store.store import Store

DISK_FULL = "The disk is too full for this request. Free some space, then try again."
_RETRIES = 4

Added = TypeVar("Added")


@contextmanager
def scratch(settings: Settings) -> Iterator[Path]:
    root = settings.data_dir / "scratch"
    try:
        root.mkdir(exist_ok=True)
        _sweep(root, settings.orphan_seconds + settings.parse_seconds)
        with tempfile.TemporaryDirectory(dir=root) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StorageFull(DISK_FULL) from error
        raise


class PendingBlobs:
    """Stores files, and takes back those that no row names if the `with` block fails."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._paths: dict[str, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        # If the database or the storage is what failed, they are collected later as orphans.
        with suppress(Unavailable):
            for key in self._paths if failure else ():
                self._store.blobs.discard(key)

    def put(self, path: Path) -> str:
        with path.open("rb") as file:
            key = self._store.blobs.put_file(file)
        self._paths[key] = path
        return key

    def commit(self, add: Callable[[Session], Added]) -> Added:
        """Run the transaction that names the files.

        Equal content is stored once, so deleting another copy may remove a file before this names it.
        """
        for _ in range(_RETRIES):
            with suppress(FileRemoved), self._store.write() as session:
                return add(session)
            for path in list(self._paths.values()):
                self.put(path)
        with self._store.write() as session:
            return add(session)


def without_empty_fields(values: Any) -> Any:
    """The fields of an upload's form that were filled in."""

    def empty(value: Any) -> bool:
        # A browser sends a file input that was left alone as a file with no name.
        return value in ("", [""]) or getattr(value, "filename", None) == ""

    return {name: value for name, value in values.items() if not empty(value)}


def check_size(uploads: Iterable[UploadFile], settings: Settings) -> None:
    size = sum(upload.size or 0 for upload in uploads)
    if size > settings.max_upload_bytes:
        raise TooLarge(
            f"The upload is {byte_size(size)}, over this server's limit of "
            f"{byte_size(settings.max_upload_bytes)} (DIRICHLENS_MAX_UPLOAD_BYTES)."
        )


def check_room(folder: Path, size: int, settings: Settings) -> None:
    if shutil.disk_usage(folder).free < size + settings.min_free_bytes:
        raise StorageFull(DISK_FULL)


def keep(upload: IO[bytes], target: Path, settings: Settings) -> str:
    """Copy an upload to where another process can open it, and return its SHA-256."""
    check_room(target.parent, upload.seek(0, 2), settings)
    upload.seek(0)
    digest = hashlib.sha256()
    with target.open("wb") as file:
        while block := upload.read(MIB):
            digest.update(block)
            file.write(block)
    return digest.hexdigest()


def _sweep(root: Path, seconds: float) -> None:
    """Remove what a killed server left behind."""
    for folder in root.iterdir():
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < time.time() - seconds:
                shutil.rmtree(folder, ignore_errors=True)
