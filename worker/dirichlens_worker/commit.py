"""Recording a step: files first, then one fenced transaction, then the files that it replaced."""

import math
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens_store import artifacts, jobs, leases, progress
from dirichlens_store.columns import now
from dirichlens_store.errors import StorageFull
from dirichlens_store.leases import Lease, LeaseLost
from dirichlens_store.store import Store
from dirichlens_store.tables import Artifact, Job
from dirichlens_worker.work import Commit

_RATE_MEMORY_SECONDS = 20


class Committer:
    """Commits a job's steps in order. Leaving the `with` block waits for the last."""

    def __init__(self, store: Store, lease: Lease) -> None:
        self._store, self._lease = store, lease
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[float] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._thread:
            self._wait()

    def record(self, step: Commit, seconds: float) -> float:
        """Commit a step that took `seconds`. Returns the time that committing has cost the work."""
        began = time.monotonic()
        computing = self._wait()
        if step.overlap:
            self._pending = self._thread.submit(self._timed, step, seconds)
        else:
            _commit(self._store, self._lease, step, seconds)
        return computing + time.monotonic() - began

    def _wait(self) -> float:
        pending, self._pending = self._pending, None
        return pending.result() if pending else 0.0

    def _timed(self, step: Commit, seconds: float) -> float:
        began = time.thread_time()
        _commit(self._store, self._lease, step, seconds)
        return time.thread_time() - began


def _commit(store: Store, lease: Lease, step: Commit, seconds: float) -> None:
    keys: dict[str, str] = {}
    checkpoint = None
    try:
        for name, output in step.artifacts.items():
            if output is not None:
                content = output.content
                keys[name] = content if isinstance(content, str) else store.blobs.put(content)
        if step.checkpoint is not None:
            checkpoint = jobs.save_checkpoint(store, step.checkpoint)
        with store.write() as session:
            job = leases.hold(session, lease)
            previous, job.checkpoint = job.checkpoint, checkpoint or job.checkpoint
            replaced = _swap_artifacts(session, job, step, keys)
            _record(session, job, step, seconds)
    except (LeaseLost, InputError, StorageFull):
        # Only here is it certain that nothing was committed. After other errors, orphan collection decides.
        if checkpoint:
            store.storage.remove(checkpoint)
        for key in keys.values():
            store.blobs.discard(key)
        raise
    if checkpoint and previous:
        store.storage.remove(previous)
    store.blobs.release(replaced)


def _swap_artifacts(session: Session, job: Job, step: Commit, keys: Mapping[str, str]) -> list[str]:
    if not step.artifacts:
        return []
    old = delete(Artifact).where(Artifact.job_id == job.id, Artifact.name.in_(step.artifacts))
    replaced = list(session.scalars(old.returning(Artifact.key)))
    with session.no_autoflush:
        for name, output in step.artifacts.items():
            if output is not None:
                artifacts.attach(session, job.id, name, keys[name], output.media_type)
    return replaced


def _record(session: Session, job: Job, step: Commit, seconds: float) -> None:
    with session.no_autoflush:
        clock = session.execute(select(now())).scalar_one()
    if step.total is not None:
        job.total = float(step.total)
    if step.completed is not None:
        _update_rate(job, float(step.completed), clock)
        job.completed = float(step.completed)
    if step.stage is not None:
        job.stage = step.stage
    if step.summary is not None:
        job.summary = dict(step.summary)
    if step.headline is not None:
        job.headline = float(step.headline) if math.isfinite(step.headline) else None
    job.steps, job.seconds, job.crashes = job.steps + 1, job.seconds + seconds, 0
    progress.append(session, job, step.progress)
    if step.then is not None and (more := step.then(session)):
        job.summary = {**job.summary, **more}
    if step.done:
        job.stage = ""
        jobs.halt(session, job, "cancelled" if job.concluding else "done")


def _update_rate(job: Job, completed: float, clock: float) -> None:
    """Average the progress per second over the recent past, to estimate the time that is left."""
    elapsed = clock - (job.stepped_at or clock)
    job.stepped_at = clock
    if elapsed > 0 and completed > job.completed:
        share_of_all = 1 - job.completed / completed
        weight = 1 if job.rate is None else max(1 - math.exp(-elapsed / _RATE_MEMORY_SECONDS), share_of_all)
        job.rate = weight * (completed - job.completed) / elapsed + (1 - weight) * (job.rate or 0)
