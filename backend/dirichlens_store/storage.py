"""Named files in a folder or a bucket. A file is complete or absent, never half written.

Only `FileNotFoundError` means that a file is absent. No other error is ever taken for that.
"""

import errno
import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import fsspec

from dirichlens_store.bucket_errors import explained
from dirichlens_store.errors import SetupError, StorageFull, StorageRefused
from dirichlens_store.settings import MIB, Settings

FOLDERS = ("blobs", "checkpoints")
"""Where an installation keeps its files. Whatever else is in the storage is left alone."""
_S3_DEFAULTS = {
    "connect_timeout": 3,
    "read_timeout": 20,
    "retries": {"total_max_attempts": 1},
    # Many servers other than Amazon's refuse the checksums that botocore would add to every request.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}
_RECOUNT_SECONDS = 2.0
_FILL = 0.9


class Folder:
    """Storage on a local or shared disk."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self.root, self._settings = root, settings
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, source: IO[bytes], size: int) -> None:
        target = self.root / name
        full = StorageFull(
            f"The disk is too full to store {size / MIB:.1f} MiB more. Free some space, then try again."
        )
        if shutil.disk_usage(self.root).free < size + self._settings.min_free_bytes:
            raise full
        partial = target.with_name(f"{target.name}.{os.urandom(4).hex()}.partial")
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                shutil.copyfileobj(source, file, MIB)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise full from error
            raise
        finally:
            partial.unlink(missing_ok=True)

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def path(self, name: str) -> Path:
        return self.root / name

    def exists(self, name: str) -> bool:
        # `Path.exists` answers no to other errors too.
        with suppress(FileNotFoundError):
            (self.root / name).stat()
            return True
        return False

    def remove(self, name: str) -> None:
        (self.root / name).unlink(missing_ok=True)

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        """The name and time of writing of each file under `prefix`."""
        # `rglob` would pass over a folder that it cannot read.
        with suppress(FileNotFoundError), os.scandir(self.root / prefix) as entries:
            for entry in entries:
                name = Path(prefix, entry.name).as_posix()
                with suppress(FileNotFoundError):
                    if entry.is_dir(follow_symlinks=False):
                        yield from self.listing(name)
                    elif entry.is_file():
                        yield name, entry.stat().st_mtime


class Bucket:
    """Remote storage, with a bounded cache of local copies. Names are never reused, so no copy goes stale."""

    def __init__(self, fs: Any, root: str, cache: Folder, cache_bytes: int) -> None:
        self._fs, self._root = fs, root.rstrip("/")
        self._cache, self._cache_bytes = cache, cache_bytes
        self._cached, self._counted_at = 0, -math.inf

    def write(self, name: str, source: IO[bytes], size: int) -> None:
        with explained():
            if size <= 16 * MIB:
                self._fs.pipe_file(f"{self._root}/{name}", source.read())
                return
            # Without autocommit, so that a source that fails midway leaves no short file.
            file = self._fs.open(f"{self._root}/{name}", "wb", block_size=16 * MIB, autocommit=False)
            try:
                with file:
                    shutil.copyfileobj(source, file, MIB)
                file.commit()
            except BaseException:
                # If this fails too, `abort_uploads` finds the parts later.
                with suppress(Exception):
                    file.discard()
                raise

    def abort_uploads(self, before: float) -> None:
        """Drop the parts of large files that were never finished, and last written to before then.

        They take up space, though no listing of files shows them. The key need not be allowed to do this.
        """
        bucket, _, prefix = f"{self._root}/".partition("/")
        with suppress(FileNotFoundError, StorageRefused), explained():
            for folder in FOLDERS:
                found = self._fs.call_s3("list_multipart_uploads", Bucket=bucket, Prefix=f"{prefix}{folder}/")
                for upload in found.get("Uploads", []):
                    named = {"Bucket": bucket, "Key": upload["Key"], "UploadId": upload["UploadId"]}
                    # SeaweedFS does not say when an upload began.
                    parts = self._fs.call_s3("list_parts", **named).get("Parts", [])
                    if parts and all(part["LastModified"].timestamp() < before for part in parts):
                        self._fs.call_s3("abort_multipart_upload", **named)

    def read(self, name: str) -> bytes:
        with explained():
            return bytes(self._fs.cat_file(f"{self._root}/{name}"))

    def path(self, name: str) -> Path:
        path = self._cache.path(name)
        try:
            os.utime(path)
        except FileNotFoundError:
            with explained(), self._fs.open(f"{self._root}/{name}", "rb", block_size=16 * MIB) as file:
                self._make_room(file.size)
                self._cache.write(name, file, file.size)
        return path

    def exists(self, name: str) -> bool:
        # `isfile` answers no to any error.
        with suppress(FileNotFoundError), explained():
            return bool(self._fs.info(f"{self._root}/{name}")["type"] == "file")
        return False

    def remove(self, name: str) -> None:
        self._cache.remove(name)
        with suppress(FileNotFoundError), explained():
            self._fs.rm_file(f"{self._root}/{name}")

    def listing(self, prefix: str) -> Iterator[tuple[str, float]]:
        with explained():
            found = self._fs.find(f"{self._root}/{prefix}", detail=True)
        for path, details in found.items():
            if details["type"] == "file":
                yield path.removeprefix(f"{self._root}/"), details["LastModified"].timestamp()

    def _make_room(self, size: int) -> None:
        """Drop the copies that were used longest ago. Whoever has one open or mapped keeps reading it."""
        # Counting is slow, so it is repeated only now and then, to see what other processes have added.
        self._cached += size
        if self._cached <= self._cache_bytes and time.monotonic() < self._counted_at + _RECOUNT_SECONDS:
            return
        kept = total = size
        for name, _ in sorted(self._cache.listing(""), key=lambda entry: -entry[1]):
            with suppress(FileNotFoundError):
                total += self._cache.path(name).stat().st_size
                if total <= _FILL * self._cache_bytes:
                    kept = total
                elif not name.endswith(".partial"):
                    self._cache.remove(name)
        self._cached, self._counted_at = kept, time.monotonic()


def open_storage(settings: Settings) -> Folder | Bucket:
    url = settings.storage_url or str(settings.data_dir / "storage")
    protocol, _ = fsspec.core.split_protocol(url)
    if protocol in (None, "file"):
        return Folder(Path(fsspec.core.strip_protocol(url)), settings)
    if protocol != "s3":
        raise SetupError(f"DIRICHLENS_STORAGE_URL must be a folder or s3://bucket/prefix, not {url}.")
    config = _S3_DEFAULTS | settings.storage_options.get("config_kwargs", {})
    # A cached listing would call a file absent that another process has written since.
    options = settings.storage_options | {"use_listings_cache": False, "config_kwargs": config}
    try:
        fs, root = fsspec.url_to_fs(url, **options)
    except ImportError as error:
        raise SetupError("S3 needs the 'cluster' extra of Dirichlens. Install it.") from error
    # Jobs have their own, longer patience, and a request is better refused than left hanging.
    fs.retries = 2
    return Bucket(fs, root, Folder(settings.data_dir / "cache", settings), settings.cache_bytes)
