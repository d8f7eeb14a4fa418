"""A mixture analysis in steps: prepare the data, sweep, and then measure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dirichlens.fitting.posterior import Posterior
from dirichlens.fitting.run import Run
from dirichlens.fitting.stored import DRAWS, PREPARED, SEATINGS, TRACE, typed_traces
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.steps import GivenInput, Step, Task, Work, finish


class MixtureWork(Work):
    """`init` holds each chain's starting labels."""

    unit = "sweep"

    def __init__(self, task: Task, init: Sequence[Any] | None = None) -> None:
        self._task, self._init, self._options = task, init, FitOptions.checked(**task.options)
        self._run: Run | None = None
        if task.checkpoint is not None:
            prepared = Prepared.from_bytes(task.files[PREPARED])
            self._run = Run.resume(prepared, self._options, task.checkpoint, task.inputs[0].labels)

    def advance(self, seconds: float, threads: int) -> Step:
        if (run := self._run) is None:
            given = self._task.inputs[0]
            run = self._run = Run.start(given.values, self._options, given.labels, self._init)
            return _step(run, files={PREPARED: run.prepared.to_bytes()})
        if run.done:
            return Step(total=run.sweeps_done, result=self.cut_short(threads))
        added = run.advance(seconds, threads)
        progress = [(TRACE, {"start": added.start, "stop": added.stop, **typed_traces(added.trace)})]
        components, nats = (added.trace[name][:, -1] for name in ("components", "relative_entropy"))
        return _step(
            run,
            note=f"K {components.min():.0f}-{components.max():.0f}, {nats.min():.2f}-{nats.max():.2f} nats",
            progress=progress + [(SEATINGS, {SEATINGS: added.seatings})] * bool(added.seatings),
            files={f"{DRAWS}{added.start:09}": added.draws} if added.draws else {},
            overlap=not run.done,
        )

    def checkpoint(self) -> bytes:
        assert self._run is not None
        return self._run.checkpoint()

    def summary(self) -> dict[str, Any]:
        assert self._run is not None
        known = None if self._run.sweeps_done else {"rows", "dims", "notices", "label_names"}
        return self._run.report().model_dump(mode="json", include=known)

    def cut_short(self, threads: int) -> Posterior | None:
        if self._run is None or not self._run.sweeps_done:
            return None
        files = self._task.files
        return self._run.result([files[name] for name in files if name.startswith(DRAWS)], threads)


def _step(run: Run, **added: Any) -> Step:
    stage = "measuring" if run.done else "warming up" if run.sweeps_done < run.warmup else "sampling"
    return Step(completed=run.sweeps_done, total=run.options.sweeps, stage=stage, **added)


def load_kernels() -> None:
    """Load the kernels, or compile them if this is the first time, before a user is waiting for them."""
    files: dict[str, bytes] = {}
    noise = GivenInput("noise", np.random.default_rng(0).normal(size=(20, 2)))
    task = Task([noise], {"chains": 2, "sweeps": 24, "points": 100}, files)
    finish(MixtureWork(task), files, progress=False, threads=1)
