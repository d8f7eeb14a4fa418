"""The example experiment."""

from sqlalchemy import select

from dirichlens.studies.demo import DEMO, DEMO_NAME, DEMO_NOTES
from dirichlens_store import experiments, jobs, studies
from dirichlens_store.store import Store
from dirichlens_store.tables import Job

_KEY = "demo"


def submit(store: Store) -> str:
    """The demo's experiment: the one from an earlier run, whose failed jobs are tried again, or a new one."""
    with store.write() as session:
        experiment = experiments.by_key(session, _KEY)
        if experiment is None:
            return studies.submit(
                store, session, DEMO, DEMO_NAME, key=_KEY, notes=DEMO_NOTES, tags=["demo"]
            ).id
        failed = select(Job).where(Job.experiment_id == experiment.id, Job.state == "failed")
        for job in session.scalars(failed.with_for_update()).all():
            jobs.resume(session, job)
        return experiment.id
