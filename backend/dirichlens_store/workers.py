"""Which workers are alive, and what they can take."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens.resources import usable_memory
from dirichlens_store.columns import now
from dirichlens_store.settings import GIB, Settings
from dirichlens_store.tables import ACTIVE, Job, Worker


def alive(session: Session, settings: Settings) -> list[Worker]:
    query = select(Worker).where(Worker.seen_at > now() - settings.lease_seconds)
    return list(session.scalars(query.order_by(Worker.started_at, Worker.id)))


def local_memory(settings: Settings) -> int:
    """What a worker that is started here offers."""
    return settings.worker_memory_bytes or usable_memory()


def most_memory(session: Session, settings: Settings, queue: str) -> int:
    """What the largest worker on `queue` offers. While there is none, this machine stands in for it."""
    offers = [worker.memory for worker in alive(session, settings) if queue in worker.queues]
    return max(offers) if offers else local_memory(settings)


def obstacle(job: Job, workers: Sequence[Worker]) -> str | None:
    """Why none of these workers will take `job`, if that is so."""
    if not (job.state in ACTIVE or job.concluding) or job.worker_id is not None:
        return None
    offers = [worker.memory for worker in workers if job.queue in worker.queues]
    if not offers:
        return (
            f"No worker serves the {job.queue} queue. Start one with: dirichlens worker --queues {job.queue}"
        )
    if max(offers) < job.memory:
        return f"No worker on the {job.queue} queue has enough memory: {job.memory / GIB:.3g} GiB."
    return None
