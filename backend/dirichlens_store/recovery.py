"""The periodic pass, which every worker runs: it recovers jobs and collects what is left over."""

import logging
import time

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from dirichlens_store import deletion, leases, ownership, turns
from dirichlens_store.columns import now
from dirichlens_store.errors import ForeignStorage
from dirichlens_store.settings import Settings
from dirichlens_store.storage import Bucket
from dirichlens_store.store import Store
from dirichlens_store.tables import ENDED, IdempotencyKey, Installation, Job, Worker

_KEY_SECONDS = 24 * 3600
_EXPIRED = Job.worker_id.is_not(None) & (Job.lease_until < now())
# Every worker asks this all the time, and building the query costs more than running it.
_ANY_TO_RECOVER = select(
    exists().where(_EXPIRED) | exists().where(Job.state == "queued", Job.turn.is_(None), ~turns.blocked())
)

logger = logging.getLogger(__name__)


def recover(store: Store) -> None:
    """Requeue the jobs whose leases ran out, and those whose prerequisites have ended."""
    with store.read() as session:
        if not session.scalar(_ANY_TO_RECOVER):
            return
    with store.write() as session:
        for job in session.scalars(select(Job).where(_EXPIRED).with_for_update(skip_locked=True)).all():
            logger.warning("Worker %s went silent.", job.worker_id, extra={"job_id": job.id})
            leases.record_crash(
                session, store.settings, job, "went silent, as one does when it runs out of memory"
            )
        turns.unblock(session)


def worker_ended(session: Session, settings: Settings, worker_id: str, cause: str | None) -> None:
    """Free the job of a worker that is known to be gone. Without a `cause`, the job is not to blame."""
    for job in session.scalars(select(Job).where(Job.worker_id == worker_id).with_for_update()).all():
        if cause is None:
            leases.give_back(session, job)
        else:
            leases.record_crash(session, settings, job, cause)
    session.execute(delete(Worker).where(Worker.id == worker_id))


def collection_period(settings: Settings) -> float:
    return max(settings.orphan_seconds / 4, 1)


def collect_if_due(store: Store) -> None:
    """Collect orphans, unless some process has done so lately."""
    due = Installation.collected_at < now() - collection_period(store.settings)
    with store.database.write() as session:
        ours = session.scalar(
            update(Installation).where(due).values(collected_at=now()).returning(Installation.id)
        )
    if ours:
        collect(store)


def collect(store: Store) -> None:
    """Delete the files that no row names, and the rows that have served their purpose."""
    patience = store.settings.orphan_seconds
    with store.database.write() as session:
        session.execute(delete(IdempotencyKey).where(IdempotencyKey.created_at < now() - _KEY_SECONDS))
        session.execute(delete(Worker).where(Worker.seen_at < now() - 10 * store.settings.lease_seconds))
        unclaimed = Job.experiment_id.is_(None) & Job.state.in_(ENDED) & (Job.finished_at < now() - patience)
        abandoned = session.scalars(select(Job.id).where(unclaimed)).all()
    for id in abandoned:
        deletion.delete_job(store, id)
    store.broker.forget_delivered()
    try:
        store.ownership.confirm()
    except ForeignStorage as error:
        logger.warning("Stray files are left alone. %s", error)
        return
    store.blobs.collect(patience)
    _remove_strays(store, time.time() - patience)


def _remove_strays(store: Store, before: float) -> None:
    """Remove what a killed process was writing, and checkpoints that never got their commit."""
    old = [name for name, written in ownership.stored_files(store.storage).items() if written < before]
    with store.read() as session:
        named = ownership.known_files(session)
    for name in old:
        if name not in named:
            store.storage.remove(name)
    if isinstance(store.storage, Bucket):
        store.storage.abort_uploads(before)
