"""The example experiments."""

from sqlalchemy import select

from dirichlens.studies.demo import DEMOS, DemoName
from dirichlens_store import experiments, jobs, studies
from dirichlens_store.store import Store
from dirichlens_store.tables import Job


def submit(store: Store, name: DemoName) -> str:
    """The demo's experiment: the one from an earlier run, whose failed jobs are tried again, or a new one."""
    demo = DEMOS[name]
    with store.write() as session:
        experiment = experiments.by_key(session, demo.key)
        if experiment is None:
            return studies.submit(
                store, session, demo.study, demo.title, key=demo.key, notes=demo.notes, tags=["demo"]
            ).id
        failed = select(Job).where(Job.experiment_id == experiment.id, Job.state == "failed")
        for job in session.scalars(failed.with_for_update()).all():
            jobs.resume(session, job)
        return experiment.id
