"""For the few routes that answer only once a short job has ended."""

import asyncio
import time
from contextlib import suppress

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from dirichlens_store import jobs, workers
from dirichlens_store.errors import Unavailable
from dirichlens_store.store import Store
from dirichlens_store.tables import ENDED, Job

# Long enough for a worker that is starting, or being restarted.
_PATIENCE_WITHOUT_WORKERS = 20.0


async def finished(request: Request, job_id: str, timeout: float) -> Job:
    """The job, once it is done, failed or cancelled. Raises `Unavailable` if that is not about to happen."""
    store: Store = request.app.state.store
    began = takeable = time.monotonic()
    while (waited := time.monotonic() - began) < timeout:
        job = obstacle = None
        with suppress(Unavailable):
            job, obstacle = await run_in_threadpool(_look, store, job_id)
        if job is not None and job.state in ENDED:
            return job
        if obstacle is None:
            takeable = time.monotonic()
        elif time.monotonic() - takeable > _PATIENCE_WITHOUT_WORKERS:
            raise Unavailable(obstacle)
        await asyncio.sleep(min(0.02 + waited / 20, 0.5))
    raise Unavailable(
        f"No worker finished this within {timeout:g} seconds. Try again when they are less busy."
    )


def _look(store: Store, job_id: str) -> tuple[Job, str | None]:
    with store.read() as session:
        job = jobs.get(session, job_id)
        return job, workers.obstacle(job, workers.alive(session, store.settings))
