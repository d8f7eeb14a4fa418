"""A kind of job that only counts, for watching the machinery around jobs."""

from types import SimpleNamespace

from dirichlens.steps import Step, Work
from dirichlens_store import experiments, jobs, progress


class Counting(Work):
    def __init__(self, id, task, kind):
        self.job, self.kind = SimpleNamespace(id=id, options=task.options), kind
        self.count = int(task.checkpoint or 0)
        kind.starts.append(task)

    def advance(self, seconds, threads):
        self.count, self.job.threads = self.count + 1, threads
        self.kind.steps.append(self.job.options["tag"])
        self.kind.before_step(self.job, self.count)
        return Step(
            done=self.count >= self.job.options["to"],
            completed=self.count,
            progress=[("count", {"count": self.count})],
            files={"latest": f"{self.job.id} {self.count}".encode()},
            overlap=self.kind.overlap,
        )

    def checkpoint(self):
        return b"%d" % self.count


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
