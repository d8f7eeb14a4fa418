"""What event streams send, read from the store and serialised once for all who follow it."""

from dataclasses import dataclass

from fastapi.sse import ServerSentEvent
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Text, cast, select
from sqlalchemy.orm import Session

from dirichlens_backend.changes import LATE_COMMIT_SECONDS
from dirichlens_store import analyses, experiments, workers
from dirichlens_store.columns import now
from dirichlens_store.queues import queues_and_workers
from dirichlens_store.store import Store
from dirichlens_store.tables import ACTIVE, ENDED, Experiment, Job, Progress
from dirichlens_store.views import AnalysisView, JobView

_RECORDS_AT_ONCE = 50


@dataclass(frozen=True)
class AnalysisSnapshot:
    state: ServerSentEvent
    records: list[ServerSentEvent]
    seq: int
    more: bool
    end: ServerSentEvent | None
    attempt: int
    """Tells one end from the next, however short the extension between them."""


@dataclass(frozen=True)
class ExperimentSnapshot:
    events: list[ServerSentEvent]
    ids: frozenset[str] | None
    """Those of all its jobs, when some may have been deleted."""
    position: int
    end: ServerSentEvent | None


def deleted(id: str) -> ServerSentEvent:
    return ServerSentEvent(event="deleted", data={"id": id})


def _event(name: str, view: BaseModel, id: int | None = None) -> ServerSentEvent:
    return ServerSentEvent(event=name, raw_data=view.model_dump_json(), id=None if id is None else str(id))


def _end(state: str) -> ServerSentEvent | None:
    return ServerSentEvent(event="end", data={"state": state}) if state in ENDED else None


def _position(session: Session) -> int:
    """Streams of whole objects resume from a time, in milliseconds."""
    return int(session.execute(select(now())).scalar_one() * 1000)


def analysis(store: Store, id: str, after: int) -> AnalysisSnapshot:
    with store.read() as session:
        job = analyses.get(session, id)
        view = AnalysisView.of(job, workers.alive(session, store.settings))
        last = min(job.seq, after + _RECORDS_AT_ONCE)
        # As stored: a record is never parsed on its way to a client.
        query = select(Progress.name, Progress.seq, cast(Progress.data, Text))
        rows = session.execute(
            query.where(Progress.job_id == id, Progress.seq > after, Progress.seq <= last).order_by(
                Progress.seq
            )
        )
        records = [ServerSentEvent(event=name, id=str(seq), raw_data=data) for name, seq, data in rows]
    end = None if job.concluding and not view.waiting else _end(job.state)
    return AnalysisSnapshot(_event("state", view), records, last, last < job.seq, end, job.attempt)


def experiment(store: Store, id: str, changed: frozenset[str] | None, after: int) -> ExperimentSnapshot:
    """The experiment with the jobs that `changed`, or else all that are active or changed since `after`."""
    with store.read() as session:
        position = _position(session)
        [view] = experiments.overviews(session, [experiments.get(session, id)])
        own = Job.experiment_id == id
        wanted: ColumnElement[bool]
        # Before the end, every job is sent again: the news of the last ones may still be on its way.
        if changed is None or view.state in ENDED or len(changed) > 500:
            wanted = Job.state.in_(ACTIVE) | (Job.updated_at > after / 1000 - LATE_COMMIT_SECONDS)
        else:
            wanted = Job.id.in_(changed)
        alive = workers.alive(session, store.settings)
        events = [
            _event("analysis", AnalysisView.of(job, alive))
            if job.is_analysis
            else _event("job", JobView.of(job, alive))
            for job in session.scalars(select(Job).where(own, wanted).order_by(Job.created_at))
        ]
        ids = (
            frozenset(session.scalars(select(Job.id).where(own)))
            if changed is None or id in changed
            else None
        )
    return ExperimentSnapshot(
        [*events, _event("experiment", view, position)], ids, position, _end(view.state)
    )


def experiment_list(
    store: Store, changed: frozenset[str] | None, after: int
) -> tuple[list[ServerSentEvent], ServerSentEvent]:
    """The experiments that `changed`, or else those that changed since `after` or lately; and the workers."""
    with store.read() as session:
        position = _position(session)
        wanted: ColumnElement[bool]
        if changed is None:
            since = (after or position) / 1000 - LATE_COMMIT_SECONDS
            busy = select(Job.experiment_id).where(Job.updated_at > since)
            wanted = (Experiment.updated_at > since) | Experiment.id.in_(busy)
        else:
            wanted = Experiment.id.in_(changed)
        found = session.scalars(select(Experiment).where(wanted)).all()
        events = [deleted(id) for id in (changed or frozenset()) - {row.id for row in found}]
        events += (
            [_event("experiment", view) for view in experiments.overviews(session, found)] if found else []
        )
        status = _event("workers", queues_and_workers(session, store.settings), position)
    if events:
        events[-1] = events[-1].model_copy(update={"id": str(position)})
    return events, status
