"""Whose files a storage holds. An installation writes to and deletes from only a storage that is its own.

The owner takes every file that its own database does not name for an orphan, and deletes it.
"""

import io
import math
import time

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from dirichlens_store import blobs
from dirichlens_store.database import Database
from dirichlens_store.errors import ForeignStorage, NoBucket, StorageRefused
from dirichlens_store.storage import FOLDERS, Bucket, Folder
from dirichlens_store.tables import Blob, Installation, Job

OWNER_FILE = "installation"
# A shared folder may be unmounted, or another mounted in its place, while we run.
_TRUSTED_SECONDS = 10.0


class Ownership:
    def __init__(self, database: Database, storage: Folder | Bucket) -> None:
        self._database, self._storage = database, storage
        self._confirmed_at = -math.inf

    def require(self) -> None:
        """`confirm`, unless that has succeeded lately."""
        if time.monotonic() > self._confirmed_at + _TRUSTED_SECONDS:
            self.confirm()

    def confirm(self) -> None:
        """Raise unless the storage was first used with this database. One that is nobody's becomes ours."""
        self._confirmed_at = -math.inf
        with self._database.read() as session:
            id = session.scalars(select(Installation.id)).one()
        if not _owns(self._database, self._storage, id.encode()):
            raise ForeignStorage(
                "The storage holds another installation's files, and that one would delete whatever this one "
                "stored there. Give this one its own DIRICHLENS_STORAGE_URL; `dirichlens backup` and "
                "`restore` move what it has. If no other installation uses the storage any more, write "
                f"{id} into the file {OWNER_FILE!r} there, and the other's files will be deleted."
            )
        self._confirmed_at = time.monotonic()


def _owns(database: Database, storage: Folder | Bucket, id: bytes) -> bool:
    owner = None
    try:
        owner = storage.read(OWNER_FILE).strip()
    except FileNotFoundError:
        pass
    except NoBucket:
        with database.read() as session:
            if known_files(session):
                raise
        # SeaweedFS, which the Compose file uses, makes a bucket at the first write. Others refuse that too.
        storage.write(OWNER_FILE, io.BytesIO(id), len(id))
    if owner:
        return owner == id
    # The owner file may have been lost, so its absence alone does not make the files ours.
    found = stored_files(storage).keys()
    with database.read() as session:
        if found - known_files(session):
            return False
        if owner is None and not found and session.scalar(select(exists().where(Blob.pinned_at.is_(None)))):
            raise StorageRefused(
                "The storage is empty, but the database names files in it. Mount it, or correct "
                "DIRICHLENS_STORAGE_URL. If the files are lost for good, put an empty file "
                f"named {OWNER_FILE!r} there."
            )
    storage.write(OWNER_FILE, io.BytesIO(id), len(id))
    return storage.read(OWNER_FILE) == id


def stored_files(storage: Folder | Bucket) -> dict[str, float]:
    """Every array, artifact and checkpoint, with its time of writing."""
    return dict(entry for prefix in FOLDERS for entry in storage.listing(prefix))


def known_files(session: Session) -> set[str]:
    """The files that rows name, or are about to."""
    checkpoints = filter(None, session.scalars(select(Job.checkpoint)))
    return {*map(blobs.file_name, session.scalars(select(Blob.key))), *checkpoints}
