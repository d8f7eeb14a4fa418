"""Jobs that are kept in memory between their turns, so that they need not be rebuilt from a checkpoint."""

from dataclasses import dataclass

from dirichlens_store.tables import Job
from dirichlens_worker.work import Context, Work

_MOST_JOBS = 128


@dataclass
class Live:
    context: Context
    work: Work
    steps: int
    """The count of committed steps that this state reflects."""
    memory: int


class Shelf:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._kept: dict[str, Live] = {}

    def put(self, live: Live) -> None:
        self._kept[live.context.id] = live

    def take(self, job: Job) -> Live | None:
        """The job's state, unless another worker has moved it on. Others are dropped to make room for it."""
        live = self._kept.pop(job.id, None)
        # A job of unknown size may hold a network on the GPU, so it never stays while another runs.
        # Of the rest, the newest go first: in a round robin they are the ones needed last.
        room = self._budget - job.memory
        kept: dict[str, Live] = {}
        for id, other in self._kept.items():
            if 0 < other.memory <= room and len(kept) < _MOST_JOBS:
                room -= other.memory
                kept[id] = other
        self._kept = kept
        return live if live and (live.steps, live.context.options) == (job.steps, job.options) else None

    def steps(self) -> dict[str, int]:
        """How far each job had come, of those that can stay while another runs."""
        return {id: live.steps for id, live in self._kept.items() if live.memory}

    def clear(self) -> None:
        self._kept.clear()
