"""The workers and their queues, as the API shows them."""

from datetime import datetime

from pydantic import ConfigDict
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dirichlens_store import turns, workers
from dirichlens_store.settings import Settings
from dirichlens_store.tables import QUEUES, Job
from dirichlens_store.views import ApiModel


class WorkerView(ApiModel):
    model_config = ConfigDict(title="Worker")
    id: str
    host: str
    pid: int
    queues: list[str]
    threads: int
    """The most that it uses. Workers on one machine share its cores."""
    device: str
    memory: int
    job_id: str | None
    started_at: datetime


class QueueView(ApiModel):
    model_config = ConfigDict(title="Queue")
    name: str
    queued: int
    """Jobs that wait for a first turn, or for their next."""
    running: int
    """Jobs that a worker holds right now."""
    workers: int


class Workers(ApiModel):
    workers: list[WorkerView]
    queues: list[QueueView]


def queues_and_workers(session: Session, settings: Settings) -> Workers:
    alive = workers.alive(session, settings)
    tally = select(Job.queue, func.count(), func.count(Job.worker_id)).where(turns.wanting_workers())
    counts = {
        queue: (active - held, held) for queue, active, held in session.execute(tally.group_by(Job.queue))
    }
    queues = []
    for name in QUEUES:
        queued, running = counts.get(name, (0, 0))
        serving = sum(name in worker.queues for worker in alive)
        queues.append(QueueView(name=name, queued=queued, running=running, workers=serving))
    return Workers(workers=[WorkerView.model_validate(worker) for worker in alive], queues=queues)
