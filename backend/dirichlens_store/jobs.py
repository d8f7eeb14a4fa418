"""What users do to jobs: submit, pause, resume, cancel and delete them."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session
from sqlalchemy.orm.attributes import set_committed_value

from dirichlens_store import artifacts as job_artifacts
from dirichlens_store import deletion, rows, turns
from dirichlens_store.columns import new_id, now
from dirichlens_store.errors import Busy, Conflict
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from dirichlens_store.tables import ACTIVE, ENDED, Job, JobInput, Prerequisite, Progress, Representation


def submit(
    session: Session,
    kind: str,
    options: Mapping[str, Any],
    *,
    name: str,
    experiment_id: str | None = None,
    queue: str = "cpu",
    total: float = 1,
    inputs: Sequence[Representation] = (),
    after: Sequence[str] = (),
    artifacts: Mapping[str, str] | None = None,
    memory: int = 0,
    is_analysis: bool = False,
) -> Job:
    """Queue a job. It starts once those in `after` have ended. `artifacts` are keys of input files."""
    job = Job(
        kind=kind,
        options=dict(options),
        name=name,
        experiment_id=experiment_id,
        queue=queue,
        total=total,
        memory=memory,
        is_analysis=is_analysis,
    )
    _add(session, job, inputs)
    session.add_all(
        Prerequisite(job_id=job.id, after_id=earlier, place=place)
        for place, earlier in enumerate(dict.fromkeys(after))
    )
    for artifact_name, key in (artifacts or {}).items():
        job_artifacts.attach(session, job.id, artifact_name, key)
    if after:
        turns.unblock(session, Job.id == job.id)
    else:
        turns.line_up(session, job)
    return job


def restore(
    session: Session,
    kind: str,
    options: Mapping[str, Any],
    *,
    state: str,
    inputs: Sequence[Representation] = (),
    progress_rows: Iterable[tuple[str, float, dict[str, Any]]] = (),
    artifacts: Mapping[str, tuple[str, str]] | None = None,
    **columns: Any,
) -> Job:
    """Add a job as it stood on another server. One that was under way there arrives paused.

    `progress_rows` are (name, completed, data), and `artifacts` map names to (key, media type). `columns` are
    any others of the job; a `checkpoint` is a name from `save_checkpoint`.
    """
    job = Job(kind=kind, options=dict(options), state=state if state in ENDED else "paused", **columns)
    entries = list(progress_rows)
    job.seq = len(entries)
    _add(session, job, inputs)
    for seq, (name, completed, data) in enumerate(entries, 1):
        session.add(Progress(job_id=job.id, seq=seq, name=name, completed=completed, data=data))
    for name, (key, media_type) in (artifacts or {}).items():
        job_artifacts.attach(session, job.id, name, key, media_type)
    session.flush()
    return job


def _add(session: Session, job: Job, inputs: Sequence[Representation]) -> None:
    job.representation_id = inputs[0].id if inputs else None
    session.add(job)
    session.flush()
    for place, representation in enumerate(inputs):
        session.execute(
            insert(JobInput).values(job_id=job.id, place=place, representation_id=representation.id)
        )
    set_committed_value(job, "inputs", list(inputs))


def check_room(session: Session, settings: Settings, more: int = 1) -> None:
    """Refuse a request that would take the queue beyond its limit."""
    active = session.scalar(select(func.count()).where(Job.state.in_(ACTIVE))) or 0
    if active + more > settings.max_queued_jobs:
        raise Busy(
            f"{active:,} jobs are queued or running, and the limit is {settings.max_queued_jobs:,} "
            "(DIRICHLENS_MAX_QUEUED_JOBS). Try again when some have finished."
        )


def get(session: Session, id: str, *, lock: bool = False) -> Job:
    return rows.one(session, Job, id, lock=lock)


def prerequisites(session: Session, id: str) -> list[Job]:
    query = select(Job).join(Prerequisite, Prerequisite.after_id == Job.id).where(Prerequisite.job_id == id)
    return list(session.scalars(query.order_by(Prerequisite.place)))


def waiting_for(session: Session, job: Job) -> list[Job]:
    """The jobs that have yet to start, and that wait for this one."""
    query = (
        select(Job).join(Prerequisite, Prerequisite.job_id == Job.id).where(Prerequisite.after_id == job.id)
    )
    return list(session.scalars(query.where(Job.started_at.is_(None), Job.turn.is_(None))))


def also_wait(session: Session, job: Job, earlier: Job) -> None:
    count = session.scalar(select(func.count()).where(Prerequisite.job_id == job.id))
    session.add(Prerequisite(job_id=job.id, after_id=earlier.id, place=count))


def save_checkpoint(store: Store, data: bytes) -> str:
    name = f"checkpoints/{new_id()}{new_id()}"
    store.ownership.require()
    store.storage.write(name, io.BytesIO(data), len(data))
    return name


def read_checkpoint(store: Store, id: str) -> bytes | None:
    """The job's latest checkpoint, even while its worker keeps replacing it."""
    missing = None
    while True:
        with store.read() as session:
            name = get(session, id).checkpoint
        try:
            return None if name is None else store.storage.read(name)
        except FileNotFoundError:
            if name == missing:
                raise
            missing = name


def halt(session: Session, job: Job, state: str, error: str | None = None) -> None:
    """Take a locked job out of its queue and away from its worker, whose next write will be refused."""
    job.state, job.error = state, error
    job.attempt += 1
    job.turn = job.worker_id = job.lease_until = job.stepped_at = None
    if state in ENDED:
        job.finished_at = now()
    session.flush()
    if state in ENDED:
        turns.unblock_after(session, job)


def pause(session: Session, job: Job) -> None:
    if job.state in ENDED:
        raise Conflict(f"This job is {job.state}, so it cannot be paused.")
    halt(session, job, "paused")


def cancel(session: Session, job: Job) -> None:
    """Stop it at once. An analysis that has got anywhere takes one more turn, to make a result of that."""
    if job.state in ("done", "failed"):
        raise Conflict(f"This job is {job.state}, so it cannot be cancelled.")
    if job.state != "cancelled":
        halt(session, job, "cancelled")
        if job.is_analysis and job.completed:
            turns.line_up(session, job)


def resume(session: Session, job: Job) -> None:
    """Carry on from the last checkpoint, after a pause, a failure or a cancellation."""
    if job.state == "done":
        raise Conflict("This job is done, so there is nothing to resume.")
    if job.state not in ACTIVE:
        reopen(session, job)


def reopen(session: Session, job: Job) -> None:
    """Queue a locked job afresh. A worker that still has it is concluding it, or has its old options."""
    job.crashes, job.not_before, job.finished_at = 0, 0, None
    halt(session, job, "queued")
    turns.unblock(session, Job.id == job.id)


def delete(store: Store, id: str) -> None:
    deletion.delete_job(store, id)
