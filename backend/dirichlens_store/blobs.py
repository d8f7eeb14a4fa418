"""Files named by their content, so that the same content is stored once.

The order of writes keeps every named file in existence. A file's row is written, pinned, before the file, and
the file before any row that names it. Foreign keys then keep the row, and only the transaction that deletes
the row removes the file.
"""

import hashlib
import io
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import IO, BinaryIO

from sqlalchemy import ColumnElement, and_, delete, exists, select, update
from sqlalchemy.orm import Session

from dirichlens_store.columns import now
from dirichlens_store.database import Database, upsert
from dirichlens_store.errors import FileRemoved, NotFound
from dirichlens_store.storage import Bucket, Folder
from dirichlens_store.tables import Base, Blob

PREFIX = "blobs"
REFERENCES = [
    key.parent
    for table in Base.metadata.tables.values()
    for key in table.foreign_keys
    if key.references(Base.metadata.tables["blobs"])
]
"""Every column that names a blob."""
_UNNAMED = and_(*(~exists().where(column == Blob.key) for column in REFERENCES))


def file_name(key: str) -> str:
    return f"{PREFIX}/{key[:2]}/{key}"


class Blobs:
    def __init__(self, database: Database, storage: Folder | Bucket, require_own: Callable[[], None]) -> None:
        self._database, self._storage, self._require_own = database, storage, require_own

    def put(self, data: bytes) -> str:
        return self.put_file(io.BytesIO(data))

    def put_file(self, file: IO[bytes]) -> str:
        """Store the whole of a seekable file without loading it, and return its key."""
        self._require_own()
        file.seek(0)
        digest = hashlib.sha256()
        while chunk := file.read(2**20):
            digest.update(chunk)
        key, size = digest.hexdigest(), file.tell()
        with self._database.write() as session:
            row = upsert(session, Blob).values(key=key, size=size, pinned_at=now())
            session.execute(row.on_conflict_do_update(index_elements=["key"], set_={"pinned_at": now()}))
        if not self._storage.exists(file_name(key)):
            file.seek(0)
            self._storage.write(file_name(key), file, size)
        return key

    def get(self, key: str) -> bytes:
        return self.path(key).read_bytes()

    def path(self, key: str) -> Path:
        """A local file with this content. Open it promptly: a cached copy may make way for another."""
        return self._storage.path(file_name(key))

    def open(self, key: str) -> BinaryIO:
        return self.path(key).open("rb")

    def size(self, key: str) -> int:
        with self._database.read() as session:
            blob = session.get(Blob, key)
        if blob is None:
            raise NotFound(f"There is no stored file {key}.")
        return blob.size

    def discard(self, key: str) -> None:
        """Take back a `put`, unless a row names the file."""
        self._remove_unnamed(Blob.key == key)

    def release(self, keys: Iterable[str]) -> None:
        """Remove those of these files that no row names any longer, and that nobody is about to name."""
        remaining = iter(keys)
        while batch := list(islice(remaining, 500)):
            self._remove_unnamed(Blob.key.in_(batch) & Blob.pinned_at.is_(None))

    def collect(self, patience: float) -> None:
        """Remove every file that no row names, unless it was put within the last `patience` seconds."""
        self._remove_unnamed(Blob.pinned_at.is_(None) | (Blob.pinned_at < now() - patience))

    def _remove_unnamed(self, among: ColumnElement[bool]) -> None:
        unnamed = (among, _UNNAMED)
        with self._database.read() as session:
            keys = session.scalars(select(Blob.key).where(*unnamed)).all()
        if keys:
            # Equal content has one name, so in another installation's storage it may be the other's file too.
            self._require_own()
        for start in range(0, len(keys), 20):
            with self._database.write() as session:
                batch = select(Blob.key).where(Blob.key.in_(keys[start : start + 20]), *unnamed)
                locked = session.scalars(batch.with_for_update(skip_locked=True)).all()
                gone = delete(Blob).where(Blob.key.in_(locked), *unnamed).returning(Blob.key)
                for key in session.scalars(gone).all():
                    self._storage.remove(file_name(key))


def unpin(session: Session, key: str) -> int:
    """Note that this transaction names the file, and return its size."""
    size = session.scalar(update(Blob).where(Blob.key == key).values(pinned_at=None).returning(Blob.size))
    if size is None:
        raise FileRemoved("A file was deleted while it was being stored. Try again.")
    return int(size)
