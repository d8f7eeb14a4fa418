"""Metrics of the whole installation. They are read from the database, so workers need no port."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dirichlens_store.columns import now
from dirichlens_store.errors import Unavailable
from dirichlens_store.queues import queues_and_workers
from dirichlens_store.store import Store
from dirichlens_store.tables import ACTIVE, QUEUES, Blob, Job, State


class StoreMetrics:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterable[GaugeMetricFamily]:
        # In an outage, the other metrics are wanted all the more.
        with suppress(Unavailable), self._store.read() as session:
            return list(self._read(session))
        return []

    def _read(self, session: Session) -> Iterator[GaugeMetricFamily]:
        states = session.execute(select(Job.state, func.count()).group_by(Job.state)).all()
        yield _gauge("jobs", "Jobs in each state.", "state", dict.fromkeys(get_args(State), 0) | dict(states))

        queues = queues_and_workers(session, self._store.settings).queues
        yield _gauge("workers", "Live workers.", "queue", {queue.name: queue.workers for queue in queues})
        yield _gauge("jobs_held", "Jobs that a worker holds.", "queue", {q.name: q.running for q in queues})
        yield _gauge(
            "jobs_waiting", "Jobs that wait for a turn.", "queue", {q.name: q.queued for q in queues}
        )

        waits = select(Job.queue, now() - func.min(Job.updated_at)).where(Job.turn.is_not(None))
        longest = dict.fromkeys(QUEUES, 0.0) | dict(session.execute(waits.group_by(Job.queue)).all())
        yield _gauge(
            "longest_wait_seconds", "The longest that a job has waited for a turn.", "queue", longest
        )

        crashing = select(func.count()).where(Job.state.in_(ACTIVE), Job.crashes > 0)
        yield GaugeMetricFamily(
            "dirichlens_jobs_recovering",
            "Jobs that have lost a worker and made no progress since.",
            session.scalar(crashing),
        )
        yield GaugeMetricFamily(
            "dirichlens_stored_bytes",
            "Arrays and results in the storage, checkpoints apart.",
            float(session.scalar(select(func.sum(Blob.size))) or 0),
        )


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"dirichlens_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
