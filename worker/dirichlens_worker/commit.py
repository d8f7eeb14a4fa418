"""Recording a step: files first, then one fenced transaction, then the files that it replaced."""

import math
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Self

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from dirichlens.errors import InputError
from dirichlens.quantities import HEADLINES
from dirichlens.steps import FIT, Step
from dirichlens.studies.plan import GRIDS
from dirichlens_store import artifacts, jobs, leases, progress, studies
from dirichlens_store.columns import now
from dirichlens_store.errors import StorageFull
from dirichlens_store.leases import Lease, LeaseLost
from dirichlens_store.store import Store
from dirichlens_store.tables import Artifact, Job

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

    def record(
        self, step: Step, checkpoint: bytes | None, summary: Mapping[str, Any] | None, seconds: float
    ) -> float:
        """Commit a step that took `seconds`, whole or not at all. Returns the time that it cost the work."""
        began = time.monotonic()
        computing, commit = self._wait(), partial(self._commit, step, checkpoint, summary, seconds)
        if step.overlap:
            self._pending = self._thread.submit(commit)
        else:
            commit()
        return computing + time.monotonic() - began

    def _wait(self) -> float:
        pending, self._pending = self._pending, None
        return pending.result() if pending else 0.0

    def _commit(
        self, step: Step, state: bytes | None, summary: Mapping[str, Any] | None, seconds: float
    ) -> float:
        """Returns the processor time that it took."""
        store, began, files = self._store, time.thread_time(), dict(step.files)
        if step.result is not None:
            summary, files[FIT] = step.result.report.model_dump(mode="json"), step.result.to_bytes()
        keys: dict[str, str] = {}
        checkpoint = None
        try:
            recorded = studies.save_recordings(store, step.recordings, step.pictures)
            for name, content in files.items():
                if content is not None:
                    keys[name] = store.blobs.put(content)
            if state:
                checkpoint = jobs.save_checkpoint(store, state)
            with store.write() as session:
                job = leases.hold(session, self._lease)
                previous, job.checkpoint = job.checkpoint, checkpoint or job.checkpoint
                replaced = _swap_artifacts(session, job, list(files), keys)
                _record(session, job, step, summary, seconds)
                for each in recorded:
                    studies.analyse(store, session, job, *each)
                if step.done:
                    job.stage = ""
                    jobs.halt(session, job, "cancelled" if job.concluding else "done")
        except (LeaseLost, InputError, StorageFull):
            # Only here is it certain that nothing was committed. Otherwise orphan collection decides.
            if checkpoint:
                store.storage.remove(checkpoint)
            for key in keys.values():
                store.blobs.discard(key)
            raise
        if checkpoint and previous:
            store.storage.remove(previous)
        store.blobs.release(replaced)
        return time.thread_time() - began


def _swap_artifacts(session: Session, job: Job, names: list[str], keys: Mapping[str, str]) -> list[str]:
    if not names:
        return []
    old = delete(Artifact).where(Artifact.job_id == job.id, Artifact.name.in_(names))
    replaced = list(session.scalars(old.returning(Artifact.key)))
    with session.no_autoflush:
        for name, key in keys.items():
            media_type = "image/png" if name.startswith(GRIDS) else artifacts.BINARY
            artifacts.attach(session, job.id, name, key, media_type)
    return replaced


def _record(
    session: Session, job: Job, step: Step, summary: Mapping[str, Any] | None, seconds: float
) -> None:
    with session.no_autoflush:
        clock = session.execute(select(now())).scalar_one()
    if step.total is not None:
        job.total = float(step.total)
    if step.completed is not None:
        _update_rate(job, float(step.completed), clock)
        job.completed = float(step.completed)
    if step.stage is not None:
        job.stage = step.stage
    if summary is not None:
        job.summary = dict(summary)
        headline = next((summary[name]["mean"] for name in HEADLINES if summary.get(name)), None)
        if headline is not None:
            job.headline = float(headline) if math.isfinite(headline) else None
    job.steps, job.seconds, job.crashes = job.steps + 1, job.seconds + seconds, 0
    progress.append(session, job, step.progress)


def _update_rate(job: Job, completed: float, clock: float) -> None:
    """Average the progress per second over the recent past, to estimate the time that is left."""
    elapsed = clock - (job.stepped_at or clock)
    job.stepped_at = clock
    if elapsed > 0 and completed > job.completed:
        share_of_all = 1 - job.completed / completed
        weight = 1 if job.rate is None else max(1 - math.exp(-elapsed / _RATE_MEMORY_SECONDS), share_of_all)
        job.rate = weight * (completed - job.completed) / elapsed + (1 - weight) * (job.rate or 0)
