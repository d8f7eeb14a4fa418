"""Any Gaussian-process analysis in steps: prepare the data, raise the bound, and evaluate."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch

from dirichlens.gp.inputs import Views
from dirichlens.gp.stored import BOUND, VIEWS
from dirichlens.gp.verdict import SEARCH_STEPS
from dirichlens.results.result import Result
from dirichlens.steps import Input, Step, Task, Work, finish
from dirichlens_torch.gp.run import BoundRun


class BoundWork(Work):
    RUN: ClassVar[type[BoundRun[Any, Any]]]

    def __init__(self, task: Task) -> None:
        self._task, self._options = task, self.RUN.OPTIONS.checked(**task.options)
        if task.checkpoint is not None:
            self._run = self.RUN(Views.from_bytes(task.files[VIEWS]), self._options, task.checkpoint)
        self._started = task.checkpoint is not None

    @classmethod
    def fit(
        cls, inputs: Sequence[Input], options: Mapping[str, Any], progress: bool | None, threads: int | None
    ) -> Any:
        """Run it to its end in this process."""
        files: dict[str, bytes] = {}
        work = cls(Task(inputs, options, files))
        return finish(work, files, progress=progress, threads=threads or torch.get_num_threads())

    def advance(self, seconds: float, threads: int) -> Step:
        if not self._started:
            views = self.RUN.prepare(self._task.inputs, self._options)
            self._run, self._started = self.RUN(views, self._options), True
            return self._step(files={VIEWS: views.to_bytes()})
        run, start = self._run, self._run.steps_done
        if run.done:
            return Step(result=run.result())
        run.advance(seconds, threads)
        traces = {name: values[:, start:] for name, values in run.trace.items()}
        return self._step(
            note=f"bound {traces[BOUND][:, -1].max():.4g}",
            progress=[(BOUND, {"start": start, "stop": run.steps_done, **traces})],
            files=run.pictures(),
            overlap=not run.done,
        )

    def _step(self, **added: Any) -> Step:
        stage = "searching" if self._run.steps_done < SEARCH_STEPS else "refining"
        return Step(completed=self._run.steps_done, total=self._options.steps, stage=stage, **added)

    def checkpoint(self) -> bytes:
        return self._run.checkpoint()

    def summary(self) -> dict[str, Any] | None:
        return self._run.report().model_dump(mode="json") if self._run.steps_done else None

    def cut_short(self, threads: int) -> Result | None:
        if not (self._started and (done := self._run.steps_done)):
            return None
        self._run.inputs.notices.append(f"Interrupted after {done} of {self._options.steps} steps.")
        return self._run.result()
