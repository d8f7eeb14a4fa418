"""Whose turn it is.

Each queue counts in turns. An experiment's waiting jobs take consecutive turns, and another experiment's
start again from the current one. So experiments share the workers equally, however many jobs each has, and a
small analysis never waits for the whole of a large study.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Exists, exists, func, select
from sqlalchemy.orm import Session, aliased

from dirichlens_store.columns import now
from dirichlens_store.tables import ACTIVE, ENDED, Job, Prerequisite


def line_up(session: Session, job: Job, *, wake: bool = True) -> None:
    """Give `job` its next turn."""
    own = select(Job.turn).where(
        Job.experiment_id == job.experiment_id, Job.queue == job.queue, Job.turn.is_not(None)
    )
    if job.started_at is None:
        # A first turn need not wait for a whole round of jobs that are under way.
        own = own.where(Job.started_at.is_(None))
    clock = select(func.max(Job.served)).where(Job.queue == job.queue).scalar_subquery()
    current, last = session.execute(
        select(clock, own.order_by(Job.turn.desc()).limit(1).scalar_subquery())
    ).one()
    job.turn = max(current or 0, job.served + 1, 0 if last is None else last + 1)
    session.flush()
    if wake:
        session.info["ready"][job.queue] += 1


def ready(queues: Sequence[str], memory: int) -> ColumnElement[bool]:
    """Jobs that a worker with these queues and this much memory could claim now."""
    return Job.queue.in_(queues) & Job.turn.is_not(None) & (Job.not_before <= now()) & (Job.memory <= memory)


def wanting_workers() -> ColumnElement[bool]:
    """Jobs that are active or concluding."""
    concluding = (Job.state == "cancelled") & (Job.turn.is_not(None) | Job.worker_id.is_not(None))
    return Job.state.in_(ACTIVE) | concluding


def blocked() -> Exists:
    earlier = aliased(Job)
    return exists().where(
        Prerequisite.job_id == Job.id, Prerequisite.after_id == earlier.id, earlier.state.not_in(ENDED)
    )


def unblock(session: Session, *among: ColumnElement[bool]) -> None:
    """Line up the jobs whose prerequisites have all ended.

    Two prerequisites that end at once may each miss the other's end. The periodic pass then does this again.
    """
    query = select(Job).where(Job.state == "queued", Job.turn.is_(None), ~blocked(), *among)
    for job in session.scalars(
        query.order_by(Job.created_at).with_for_update(skip_locked=True, of=Job)
    ).all():
        line_up(session, job)


def unblock_after(session: Session, job: Job) -> None:
    unblock(session, Job.id.in_(select(Prerequisite.job_id).where(Prerequisite.after_id == job.id)))
