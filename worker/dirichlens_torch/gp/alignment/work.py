"""Aligning curves, in steps."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

import torch

from dirichlens.gp.alignment.curves import CURVES, SO_FAR, Curves, checked_curves
from dirichlens.gp.alignment.options import AlignmentKeywords, AlignmentOptions
from dirichlens.gp.alignment.result import Alignment
from dirichlens.gp.stored import BOUND
from dirichlens.keywords import takes
from dirichlens.steps import Step, Task, Work, finish
from dirichlens_torch.gp.alignment.conclusion import Conclusion
from dirichlens_torch.gp.alignment.run import AlignmentRun
from dirichlens_torch.gp.run import computing

# A rough result costs about as much as three steps.
_STEPS_PER_PICTURE = 20


class AlignmentWork(Work):
    """It takes no inputs: its task starts with the file of `Curves`."""

    def __init__(self, task: Task, *, watched: bool = True) -> None:
        own = {name: value for name, value in task.options.items() if name in AlignmentOptions.model_fields}
        self._new, self._watched = task.checkpoint is None, watched
        self._rough: Alignment | None = None
        with _computing():
            curves = Curves.from_bytes(task.files[CURVES])
            self._run = AlignmentRun(curves, AlignmentOptions.checked(**own), task.checkpoint)

    def advance(self, seconds: float, threads: int) -> Step:
        run, deadline = self._run, time.monotonic() + seconds
        start, total = run.steps_done, run.options.steps
        files = {CURVES: run.curves.to_bytes()} if self._new else {}
        with _computing():
            if start >= total:
                return Step(result=Conclusion(run).result([]))
            run.step()
            while run.steps_done < total and time.monotonic() < deadline:
                run.step()
            if (
                self._watched
                and (start - 1) // _STEPS_PER_PICTURE < (run.steps_done - 1) // _STEPS_PER_PICTURE
            ):
                self._rough = Conclusion(run, rough=True).result([])
                files[SO_FAR] = self._rough.to_bytes()
        self._new, bounds = False, run.fits[0].bounds[:, start:] / run.points
        return Step(
            completed=run.steps_done,
            total=total,
            stage="aligning",
            note=f"bound {bounds[:, -1].max():.4g}",
            progress=[(BOUND, {"start": start, "stop": run.steps_done, BOUND: bounds})],
            files=files,
        )

    def checkpoint(self) -> bytes:
        return self._run.checkpoint()

    def summary(self) -> dict[str, Any] | None:
        return self._rough.report.model_dump(mode="json") if self._rough else None

    def cut_short(self, threads: int) -> Alignment | None:
        if not (done := self._run.steps_done):
            return None
        with _computing():
            return Conclusion(self._run).result(
                [f"Interrupted after {done} of {self._run.options.steps} steps."]
            )


@contextmanager
def _computing() -> Iterator[None]:
    with computing(), torch.no_grad():
        yield


@takes(AlignmentOptions)
def fit_alignment(
    curves: Iterable[Any] | Mapping[str, Any],
    *,
    progress: bool | None = None,
    **options: Unpack[AlignmentKeywords],
) -> Alignment:
    """Find which position on each curve matches which on the first, and whether they share a shape at all.

    `curves` is a list or a dict. Each is (x, y), or (x, y, error) with errors of one standard deviation.
    Ctrl-C returns the result so far.
    """
    settings = AlignmentOptions.checked(**options).model_dump()
    files = {CURVES: Curves(checked_curves(curves)).to_bytes()}
    work = AlignmentWork(Task([], settings, files), watched=False)
    aligned: Alignment = finish(work, files, progress=progress, threads=1)
    return aligned
