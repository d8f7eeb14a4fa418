"""A worker's hold on a job: claiming it, keeping it, and giving it back."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import Session, lazyload

from dirichlens_store import jobs, turns
from dirichlens_store.columns import now
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Job, Worker

_LONGEST_BACKOFF = 8.0


class LeaseLost(Exception):
    """The job was paused, cancelled, deleted or given to another worker."""


@dataclass(frozen=True)
class Lease:
    job_id: str
    attempt: int


def claim(
    session: Session, settings: Settings, worker_id: str, queues: Sequence[str], memory: int
) -> Job | None:
    """Take the job whose turn it is, in the first queue that has any."""
    job = None
    for queue in queues:
        query = select(Job).where(turns.ready([queue], memory)).order_by(Job.turn, Job.updated_at).limit(1)
        if job := session.scalar(query.with_for_update(skip_locked=True)):
            time = session.execute(select(now())).scalar_one()
            job.served, job.turn = job.turn or 0, None
            job.state = "cancelled" if job.state == "cancelled" else "running"
            job.worker_id, job.lease_until = worker_id, time + settings.lease_seconds
            job.attempt += 1
            job.started_at, job.stepped_at = job.started_at or time, job.stepped_at or time
            break
    session.execute(update(Worker).where(Worker.id == worker_id).values(job_id=job and job.id))
    return job


def hold(session: Session, lease: Lease) -> Job:
    """Lock the job for this transaction, provided that the lease still stands. Every write starts here."""
    query = (
        select(Job).where(Job.id == lease.job_id, Job.attempt == lease.attempt).options(lazyload(Job.inputs))
    )
    job = session.scalar(query.with_for_update(key_share=True))
    if job is None:
        raise LeaseLost
    return job


def renew(session: Session, settings: Settings, lease: Lease) -> None:
    held = update(Job).where(Job.id == lease.job_id, Job.attempt == lease.attempt)
    # A heartbeat is no news to those who watch the job.
    session.execute(held.values(lease_until=now() + settings.lease_seconds, updated_at=Job.updated_at))


def give_back(session: Session, job: Job, *, delay: float = 0, wake: bool = True) -> None:
    """Return a held job to its queue. It stays "running": to its user it is under way."""
    job.attempt += 1
    job.worker_id = job.lease_until = None
    if delay:
        job.not_before = now() + delay
    turns.line_up(session, job, wake=wake)


def record_crash(session: Session, settings: Settings, job: Job, cause: str) -> None:
    """Requeue a locked job whose worker is gone, or fail it if that keeps happening."""
    job.crashes += 1
    if job.crashes >= settings.max_crashes:
        message = (
            f"This job lost {job.crashes} workers in a row without making progress. The last one {cause}."
        )
        jobs.halt(session, job, "failed", message)
    else:
        give_back(session, job, delay=min(0.25 * (2 ** (job.crashes - 1) - 1), _LONGEST_BACKOFF))
