"""A mixture analysis in steps: prepare the data, sweep, and then measure."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dirichlens.fitting.held_out import HeldOut
from dirichlens.fitting.posterior import Posterior
from dirichlens.fitting.run import Run
from dirichlens.fitting.stored import DRAWS, FOLDS, PREPARED, SEATINGS, TRACE, typed_traces
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.quantities import HELD_OUT
from dirichlens.steps import GivenInput, Step, Task, Work, finish


class MixtureWork(Work):
    """`init` and `groups` are as in `dirichlens.fit`."""

    unit = "sweep"

    def __init__(self, task: Task, init: Sequence[Any] | None = None, groups: Any = None) -> None:
        self._task, self._given, self._options = task, (init, groups), FitOptions.checked(**task.options)
        self._run: Run | None = None
        if task.checkpoint is not None:
            prepared = Prepared.from_bytes(task.files[PREPARED])
            held_out = HeldOut.from_bytes(task.files[FOLDS]) if FOLDS in task.files else None
            self._run = Run.resume(prepared, self._options, task.checkpoint, task.inputs[0].labels, held_out)

    def advance(self, seconds: float, threads: int) -> Step:
        if (run := self._run) is None:
            given = self._task.inputs[0]
            run = self._run = Run.start(given.values, self._options, given.labels, *self._given)
            return _step(run, files={PREPARED: run.prepared.to_bytes()} | _folds_file(run, None))
        if run.done:
            return Step(total=run.sweeps_done, result=self.cut_short(threads))
        before, added = run.held_out, run.advance(seconds, threads)
        progress = [(TRACE, {"start": added.start, "stop": added.stop, **typed_traces(added.trace)})]
        components, nats = (added.trace[name][:, -1] for name in ("components", "relative_entropy"))
        note = (
            f"K {components.min():.0f}-{components.max():.0f}, fitted {nats.min():.2f}-{nats.max():.2f} nats"
        )
        return _step(
            run,
            note=note + (f", held-out {run.held_out.measures[HELD_OUT].mean:.2f}" if run.held_out else ""),
            progress=progress + [(SEATINGS, {SEATINGS: added.seatings})] * bool(added.seatings),
            files=_folds_file(run, before)
            | ({f"{DRAWS}{added.start:09}": added.draws} if added.draws else {}),
            overlap=not run.done,
        )

    def checkpoint(self) -> bytes:
        assert self._run is not None
        return self._run.checkpoint()

    def summary(self) -> dict[str, Any]:
        assert self._run is not None
        known = None if self._run.sweeps_done else {"rows", "dims", "reduced", "notices", "label_names"}
        return self._run.report().model_dump(mode="json", include=known)

    def cut_short(self, threads: int) -> Posterior | None:
        if self._run is None or not self._run.sweeps_done:
            return None
        files = self._task.files
        return self._run.result([files[name] for name in files if name.startswith(DRAWS)], threads)


def _folds_file(run: Run, stored: HeldOut | None) -> dict[str, bytes]:
    return {FOLDS: run.held_out.to_bytes()} if run.held_out and run.held_out is not stored else {}


def _step(run: Run, **added: Any) -> Step:
    stage = "measuring" if run.done else "warming up" if run.sweeps_done < run.warmup else "sampling"
    return Step(completed=run.sweeps_done, total=run.options.sweeps, stage=stage, **added)


def load_kernels() -> None:
    """Load the kernels, or compile them if this is the first time, before a user is waiting for them."""
    files: dict[str, bytes] = {}
    noise = GivenInput("noise", np.random.default_rng(0).normal(size=(20, 2)))
    task = Task([noise], {"chains": 2, "sweeps": 24, "points": 100, "folds": 2}, files)
    finish(MixtureWork(task), files, progress=False, threads=1)
