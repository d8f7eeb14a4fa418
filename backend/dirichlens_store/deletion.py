"""Deleting rows, and then the files that only they named."""

import logging
from collections.abc import Callable, Sequence

from sqlalchemy import ColumnElement, delete, false, select, update
from sqlalchemy.orm import Session

from dirichlens_store import blobs, rows, turns
from dirichlens_store.columns import now
from dirichlens_store.errors import Conflict, Unavailable
from dirichlens_store.store import Store
from dirichlens_store.tables import Artifact, Experiment, Job, JobInput, Representation

logger = logging.getLogger(__name__)


def delete_job(store: Store, id: str) -> None:
    with store.write() as session:
        rows.one(session, Job, id)
        free = _delete(store, session, Job.id == id, false())
    free()


def delete_representation(store: Store, id: str) -> None:
    """Delete a representation, with every analysis of it in its own experiment."""
    with store.write() as session:
        experiment_id = rows.one(session, Representation, id).experiment_id
        _refuse_if_borrowed(session, Representation.id == id, experiment_id)
        using = Job.id.in_(select(JobInput.job_id).where(JobInput.representation_id == id))
        free = _delete(store, session, using, Representation.id == id)
    free()


def delete_unused(
    store: Store, session: Session, experiment_id: str, ids: Sequence[str]
) -> Callable[[], None]:
    """Delete those of these representations that no job uses. Call what it returns after the commit."""
    named = Representation.id.in_(ids) & (Representation.experiment_id == experiment_id)
    return _delete(
        store, session, false(), named & Representation.id.not_in(select(JobInput.representation_id))
    )


def delete_experiment(store: Store, id: str) -> None:
    with store.write() as session:
        rows.one(session, Experiment, id)
        _refuse_if_borrowed(session, Representation.experiment_id == id, id)
        free = _delete(store, session, Job.experiment_id == id, Representation.experiment_id == id)
        session.execute(delete(Experiment).where(Experiment.id == id))
    free()


def _refuse_if_borrowed(session: Session, representations: ColumnElement[bool], experiment_id: str) -> None:
    borrower = session.execute(
        select(Job.id, Experiment.name)
        .join(JobInput, JobInput.job_id == Job.id)
        .join(Representation, Representation.id == JobInput.representation_id)
        .join(Experiment, Experiment.id == Job.experiment_id)
        .where(representations, Experiment.id != experiment_id)
        .limit(1)
    ).first()
    if borrower:
        raise Conflict(
            f"Analysis {borrower.id} in the experiment {borrower.name!r} uses this data. "
            "Delete that analysis first."
        )


def _delete(
    store: Store, session: Session, jobs: ColumnElement[bool], representations: ColumnElement[bool]
) -> Callable[[], None]:
    """Delete the rows, and return what frees their files once the transaction has committed."""
    checkpoints = session.scalars(select(Job.checkpoint).where(jobs).order_by(Job.id).with_for_update()).all()
    # Open pages learn of the deletion from this.
    owners = (
        select(Job.experiment_id)
        .where(jobs)
        .union(select(Representation.experiment_id).where(representations))
    )
    session.execute(update(Experiment).where(Experiment.id.in_(owners)).values(updated_at=now()))
    keys = set(session.scalars(select(Artifact.key).join(Job).where(jobs)))
    session.execute(delete(Job).where(jobs), execution_options={"synchronize_session": False})
    named = [column for column in blobs.REFERENCES if column.table is Representation.__table__]
    for row in session.execute(delete(Representation).where(representations).returning(*named)):
        keys.update(filter(None, row))
    turns.unblock(session)

    def free() -> None:
        try:
            for name in filter(None, checkpoints):
                store.storage.remove(name)
            store.blobs.release(keys)
        except Unavailable as error:
            logger.warning("Deleted files stay until orphans are next collected. %s", error)
        store.database.shrink()

    return free
