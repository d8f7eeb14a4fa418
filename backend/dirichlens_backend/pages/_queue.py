"""What pages say about jobs under way."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dirichlens_store import workers
from dirichlens_store.columns import now
from dirichlens_store.tables import ACTIVE, Job, Worker


def moment(session: Session) -> int:
    """Where the streams of experiments now stand, so that a page need not hear of all that came before."""
    return int(session.execute(select(now())).scalar_one() * 1000)


def obstacles(session: Session, alive: Sequence[Worker], experiment_id: str | None = None) -> list[str]:
    """For each queue with a job that no worker can take, why. Its largest job is the first to be stuck."""
    query = select(Job.queue, func.max(Job.memory)).where(Job.state.in_(ACTIVE), Job.worker_id.is_(None))
    if experiment_id is not None:
        query = query.where(Job.experiment_id == experiment_id)
    largest = [
        Job(state="queued", queue=queue, memory=memory)
        for queue, memory in session.execute(query.group_by(Job.queue))
    ]
    return [reason for job in largest if (reason := workers.obstacle(job, alive))]
