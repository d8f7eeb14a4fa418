"""Whose files a storage holds. An installation deletes files only from a storage that is its own."""

import io

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from dirichlens_store import blobs
from dirichlens_store.database import Database
from dirichlens_store.errors import NoBucket, StorageRefused
from dirichlens_store.storage import Bucket, Folder
from dirichlens_store.tables import Blob, Installation, Job

OWNER_FILE = "installation"


def owns(database: Database, storage: Folder | Bucket) -> bool:
    """Whether the storage was first used with this database. One that is nobody's becomes this one's."""
    with database.read() as session:
        id = session.scalars(select(Installation.id)).one().encode()
    owner = None
    try:
        owner = storage.read(OWNER_FILE)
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
    return dict(entry for prefix in (blobs.PREFIX, "checkpoints") for entry in storage.listing(prefix))


def known_files(session: Session) -> set[str]:
    """The files that rows name, or are about to."""
    checkpoints = filter(None, session.scalars(select(Job.checkpoint)))
    return {*map(blobs.file_name, session.scalars(select(Blob.key))), *checkpoints}
