"""A kind of job that only counts, for watching the machinery around jobs."""

from dirichlens_store import experiments, jobs, progress
from dirichlens_worker.work import Commit, Output


class Counting:
    def __init__(self, job, kind):
        self.job, self.kind = job, kind
        self.count = int(job.checkpoint or 0)
        kind.starts.append(job)

    def advance(self, seconds):
        self.count += 1
        self.kind.steps.append(self.job.options["tag"])
        then = self.kind.before_step(self.job, self.count)
        return Commit(
            done=self.count >= self.job.options["to"],
            checkpoint=b"%d" % self.count,
            completed=self.count,
            progress=[("count", {"count": self.count})],
            artifacts={"latest": Output(f"{self.job.id} {self.count}".encode())},
            overlap=self.kind.overlap,
            then=then if callable(then) else None,
        )


def new_experiment(store):
    with store.write() as session:
        return experiments.create(session, "counting").id


def submit(store, to=3, tag="job", experiment_id=None, **more):
    experiment_id = experiment_id or new_experiment(store)
    with store.write() as session:
        options = {"to": to, "tag": tag}
        return jobs.submit(
            session, "counting", options, name=tag, total=to, experiment_id=experiment_id, **more
        ).id


def look(store, id):
    with store.read() as session:
        return jobs.get(session, id)


def counted(store, id):
    with store.read() as session:
        return [row.data["count"] for row in progress.rows(session, id)]


def steer(store, act, id):
    with store.write() as session:
        act(session, jobs.get(session, id, lock=True))


def stored_files(store):
    return sorted(name for prefix in ("blobs", "checkpoints") for name, _ in store.storage.listing(prefix))
