"""Jobs that are kept in memory between their turns, so that they need not be rebuilt from a checkpoint."""

from dirichlens_store.tables import Job
from dirichlens_worker.loaded_job import LoadedJob

_MOST_JOBS = 128


class JobCache:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._kept: dict[str, LoadedJob] = {}

    def put(self, loaded: LoadedJob) -> None:
        self._kept[loaded.id] = loaded

    def take(self, job: Job) -> LoadedJob | None:
        """The job's state, unless another worker has moved it on. Others are dropped to make room for it."""
        loaded = self._kept.pop(job.id, None)
        # A job of unknown size may hold a network on the GPU, so it never stays while another runs.
        # Of the rest, the newest go first: in a round robin they are the ones needed last.
        room = self._budget - job.memory
        kept: dict[str, LoadedJob] = {}
        for id, other in self._kept.items():
            if 0 < other.memory <= room and len(kept) < _MOST_JOBS:
                room -= other.memory
                kept[id] = other
        self._kept = kept
        current = loaded and (loaded.steps, loaded.options) == (job.steps, job.options)
        return loaded if current else None

    def clear(self) -> None:
        self._kept.clear()
