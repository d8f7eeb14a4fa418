"""A per-class analysis in steps: split the rows, sample one class after another, and then compare them."""

from dataclasses import replace
from typing import Any

import numpy as np

from dirichlens.arrays import pack, unpack
from dirichlens.classes.result import CLASSES, ClassFit, compare_classes, fit_name, summarise_class
from dirichlens.classes.splitting import Classes, split_classes, within_class
from dirichlens.fitting.fit import Fit
from dirichlens.fitting.stored import DRAWS, FOLDS, PREPARED
from dirichlens.fitting.work import MixtureWork
from dirichlens.options import FitOptions
from dirichlens.origins import Origins
from dirichlens.preparation.checks import as_labels
from dirichlens.steps import GivenInput, Step, Task, Work

_KIND, _VERSION = "per-class analysis", 1


class ClassesWork(Work):
    """The class that is being sampled keeps its files under a mixture's own names."""

    unit = "sweep"

    def __init__(self, task: Task) -> None:
        self._task, self._options = task, FitOptions.checked(**task.options)
        self._classes: Classes | None = None
        self._mixture: MixtureWork | None = None
        self._finished: list[dict[str, Any]] = []
        if task.checkpoint is not None:
            fields, arrays = unpack(_KIND, _VERSION, task.checkpoint)
            self._finished, self._classes = fields["finished"], Classes.from_bytes(task.files[CLASSES])
            if "run" in arrays:
                self._mixture = self._next_mixture(self._classes, arrays["run"].tobytes())

    def _next_mixture(self, classes: Classes, checkpoint: bytes | None = None) -> MixtureWork:
        index = len(self._finished)
        origins = self._task.inputs[0].origins or Origins(np.arange(len(classes.codes)))
        rows = GivenInput(
            classes.names[index], classes.of(index), origins=origins.take(classes.codes == index)
        )
        return MixtureWork(
            Task([rows], within_class(self._options).model_dump(), self._task.files, checkpoint),
            lengths=False,
        )

    def advance(self, seconds: float, threads: int) -> Step:
        given, files, index = self._task.inputs[0], self._task.files, len(self._finished)
        if (classes := self._classes) is None:
            classes = self._classes = split_classes(
                given.values, given.labels, self._options.for_new_work(), given.column_names
            )
            return self._step(classes, 0, {CLASSES: classes.to_bytes()})
        if index == len(classes.names):
            result = self.cut_short(threads)
            return Step(result=result, files=dict.fromkeys([CLASSES, *map(fit_name, range(index))]))
        self._mixture = self._mixture or self._next_mixture(classes)
        step = self._mixture.advance(seconds, threads)
        if step.result is None:
            return self._step(classes, step.completed or 0, dict(step.files))
        fit = Fit.from_bytes(saved := step.result.to_bytes())
        summary = summarise_class(classes.names[index], fit, fit.score_samples(classes.of(index)))
        self._finished.append(summary.model_dump(mode="json"))
        self._mixture, spent = (
            None,
            [name for name in files if name in (PREPARED, FOLDS) or name.startswith(DRAWS)],
        )
        return self._step(classes, 0, dict.fromkeys(spent) | {fit_name(index): saved})

    def cut_short(self, threads: int) -> ClassFit | None:
        """The classes that are finished, compared with each other."""
        given, classes, done = self._task.inputs[0], self._classes, len(self._finished)
        if classes is None or not done:
            return None
        fits = [Fit.from_bytes(self._task.files[fit_name(each)]) for each in range(done)]
        finished = replace(
            classes, names=classes.names[:done], codes=np.where(classes.codes < done, classes.codes, -1)
        )
        result = compare_classes(finished, fits, as_labels(given.labels, len(classes.codes)), given.origins)
        if done == len(classes.names):
            return result
        # A mean over some of the classes must not stand on a curve beside means over all of them.
        partial = {"verdict": "too_short", "within_class_held_out": None, "within_class_entropy": None}
        advice = (
            f"Interrupted after {done} of {len(classes.names)} classes. The others are left out of the "
            "tables, and no new row is assigned to them."
        )
        return replace(result, report=result.report.model_copy(update=partial | {"advice": advice}))

    def _step(self, classes: Classes, sweeps: float, files: dict[str, bytes | None]) -> Step:
        done, count = len(self._finished), len(classes.names)
        return Step(
            completed=done * self._options.sweeps + sweeps,
            total=count * self._options.sweeps,
            stage=f"class {done + 1} of {count}" if done < count else "comparing",
            files=files,
        )

    def checkpoint(self) -> bytes:
        arrays = {} if self._mixture is None else {"run": np.frombuffer(self._mixture.checkpoint(), np.uint8)}
        return pack(_KIND, _VERSION, {"finished": self._finished}, arrays)

    def summary(self) -> dict[str, Any]:
        assert self._classes is not None
        dims, notices = self._classes.values.shape[1], self._classes.notices
        return {"classes": self._finished, "dims": dims, "notices": notices}
