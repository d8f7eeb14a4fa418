"""Several restarts in lockstep, advanced in slices. Results depend on neither the slices nor the threads."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import repeat
from typing import ClassVar, Generic, TypeVar

import numpy as np
import torch
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

from dirichlens.arrays import Array, Floats, pack, unpack
from dirichlens.gp.inputs import Views
from dirichlens.gp.options import BoundOptions
from dirichlens.gp.results import LatentFit, OptionsType, UnitGroups
from dirichlens.gp.verdict import SEARCH_STEPS, BoundReport, RestartState, still_climbing
from dirichlens.steps import Input
from dirichlens_torch.device import default_device, explained_memory
from dirichlens_torch.gp.mapping import FactorisationError, Terms
from dirichlens_torch.gp.restart import Restart, within
from dirichlens_torch.gp.schedule import Schedule, Turn

_KIND, _VERSION = "Gaussian-process checkpoint", 1
# With less work in a step (rows x kernels x inducing points squared), threads only queue for the GIL.
_THREADED_WORK = 1_000_000
RestartType = TypeVar("RestartType", bound=Restart)


class BoundRun(ABC, Generic[RestartType, OptionsType]):
    """Starts afresh, or goes on from a `checkpoint`. `options` may then have more steps than before."""

    OPTIONS: ClassVar[type[BoundOptions]]
    MEASURE: ClassVar[str]
    """The name of what is traced beside the bound."""

    def __init__(
        self,
        inputs: Views,
        options: OptionsType,
        checkpoint: bytes | None = None,
        device: torch.device | None = None,
    ) -> None:
        self.inputs, self.options = inputs, options
        self._schedule = Schedule(len(inputs.values), options)
        with computing():
            self._values = torch.tensor(inputs.values, device=device or default_device())
            self.restarts = [self._restart(number) for number in range(options.restarts)]
            if checkpoint is None:
                with threadpool_limits(1):
                    for restart in self.restarts:
                        restart.begin(self._schedule.sample, self._balanced(self._schedule.sample))
                self._trace = np.empty((2, options.restarts, 0))
            else:
                arrays = unpack(_KIND, _VERSION, checkpoint)[1]
                for restart in self.restarts:
                    restart.restore(within(f"{restart.number}.", arrays))
                self._trace = arrays["trace"]

    @staticmethod
    @abstractmethod
    def prepare(inputs: Sequence[Input], options: OptionsType) -> Views: ...

    def pictures(self) -> dict[str, bytes]:
        """The files that a page needs, beyond the report, to draw the run as it stands."""
        return {}

    @abstractmethod
    def _restart(self, number: int) -> RestartType: ...

    @abstractmethod
    def report(self) -> BoundReport:
        """The summary so far, with the bounds estimated from the latest steps."""

    @abstractmethod
    def result(self) -> LatentFit | UnitGroups:
        """The result, with each restart's exact bound on all rows."""

    @property
    def steps_done(self) -> int:
        return int(self._trace.shape[2])

    @property
    def done(self) -> bool:
        return self.steps_done >= self.options.steps

    @property
    def trace(self) -> dict[str, Floats]:
        """Restarts x steps, by name."""
        return dict(zip(("bound", self.MEASURE), self._trace, strict=True))

    def advance(self, seconds: float, threads: int = 1) -> None:
        """Take whole steps for about this long, and at least one unless the run is done."""
        deadline, taken = time.monotonic() + seconds, []
        rows = len(self._values) // self._schedule.batches
        work = rows * len(self.restarts[0].kernels) * self.options.inducing**2
        with (
            computing(),
            ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool,
        ):
            each = pool.map if threads > 1 and work >= _THREADED_WORK and not self._values.is_cuda else map
            try:
                for step in range(self.steps_done, self.options.steps):
                    if step == SEARCH_STEPS:
                        self._place_others()
                    taken.append(list(each(_step, self.restarts, repeat(self._schedule.turn(step)))))
                    if time.monotonic() >= deadline:
                        break
            finally:
                self._trace = np.dstack([self._trace, np.reshape(taken, (-1, len(self.restarts), 2)).T])

    def checkpoint(self) -> bytes:
        arrays = {
            f"{each.number}.{name}": array for each in self.restarts for name, array in each.state().items()
        }
        return pack(_KIND, _VERSION, {}, arrays | {"trace": self._trace})

    def _balanced(self, rows: Array) -> Floats:
        """These rows, scaled so that in distances each view weighs the same however many columns it has."""
        return np.asarray(
            self.inputs.values[rows] / np.sqrt(np.repeat(self.inputs.widths, self.inputs.widths))
        )

    def _place_others(self) -> None:
        """Put each row that the search left out where its nearest neighbour in the sample is."""
        sample, others = self._schedule.sample, self._schedule.others
        if len(others):
            with threadpool_limits(1):
                nearest = pairwise_distances_argmin(self._balanced(others), self._balanced(sample))
            for restart in self.restarts:
                restart.place(others, sample[nearest])

    def _recent(self) -> list[RestartState]:
        bounds = self.trace["bound"][:, -self._schedule.batches :].mean(axis=1)
        return [each.outcome(bounds[each.number], self._schedule.sample) for each in self.restarts]

    def _evaluated(self) -> tuple[list[RestartState], list[Terms]]:
        if self.steps_done <= SEARCH_STEPS:
            self._place_others()
        bounds, terms = zip(*(restart.evaluate() for restart in self.restarts), strict=True)
        return [each.outcome(bounds[each.number], self._schedule.sample) for each in self.restarts], list(
            terms
        )

    def _climbing(self, outcomes: Sequence[RestartState]) -> bool:
        bounds = self.trace["bound"][np.argmax([outcome.bound for outcome in outcomes])]
        return still_climbing(bounds[SEARCH_STEPS:], self._values.shape[1], self._schedule.batches)


def _step(restart: Restart, turn: Turn) -> tuple[float, float]:
    try:
        with torch.enable_grad():
            return restart.step(turn), restart.measure()
    except FactorisationError as error:
        raise FactorisationError(
            f"At step {turn.step + 1} of restart {restart.number + 1}, {error}"
        ) from error


@contextmanager
def computing() -> Iterator[None]:
    """One thread for each operation, since a sum split over threads rounds differently."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(False), explained_memory("Use a smaller batch, or fewer inducing points."):
            yield
    finally:
        torch.set_num_threads(threads)
