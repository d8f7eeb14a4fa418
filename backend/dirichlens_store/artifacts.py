"""The named files of a job."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens_store import blobs
from dirichlens_store.errors import NotFound
from dirichlens_store.store import Store
from dirichlens_store.tables import Artifact

BINARY = "application/octet-stream"


def get(session: Session, job_id: str, name: str) -> Artifact:
    artifact = session.get(Artifact, (job_id, name))
    if artifact is None:
        raise NotFound(f"Job {job_id!r} has no file {name!r}.")
    return artifact


def of(session: Session, job_id: str) -> list[Artifact]:
    found = session.scalars(select(Artifact).where(Artifact.job_id == job_id))
    return sorted(found, key=lambda artifact: artifact.name)


def read(store: Store, job_id: str, name: str) -> bytes:
    with store.read() as session:
        key = get(session, job_id, name).key
    return store.blobs.get(key)


def attach(session: Session, job_id: str, name: str, key: str, media_type: str = BINARY) -> None:
    size = blobs.unpin(session, key)
    session.add(Artifact(job_id=job_id, name=name, key=key, media_type=media_type, size=size))
