"""A per-class analysis: split the rows, sample one class after another, and then compare them."""

from typing import Any

import numpy as np

from dirichlens.arrays import pack, unpack
from dirichlens.classes.fit import compare, summarise
from dirichlens.classes.splitting import Classes, split_classes, within_class
from dirichlens.mixture.run import Run
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.results.fit import Fit
from dirichlens_store import representations
from dirichlens_store.kinds.classes import LOG_DENSITY
from dirichlens_worker.work import Context, Output, Step

_KIND, _FORMAT = "per-class analysis", 1
_CLASSES, _PREPARED = "classes", "prepared"


def _fit_name(index: int) -> str:
    return f"fits/{index}.npz"


class PerClass:
    def __init__(self, job: Context) -> None:
        self._job, self._options = job, FitOptions.checked(**job.options)
        self._classes: Classes | None = None
        self._run: Run | None = None
        self._finished: list[dict[str, Any]] = []
        self._draws: list[str] = []
        if job.checkpoint is not None:
            fields, arrays = unpack(_KIND, _FORMAT, job.checkpoint)
            self._finished, self._draws = fields["finished"], fields["draws"]
            self._classes = Classes.from_bytes(job.artifact(_CLASSES))
            if "run" in arrays:
                prepared = Prepared.from_bytes(job.artifact(_PREPARED))
                self._run = Run.resume(prepared, within_class(self._options), arrays["run"].tobytes())

    def advance(self, seconds: float) -> Step:
        job, classes, index = self._job, self._classes, len(self._finished)
        if classes is None:
            classes = self._classes = split_classes(job.values(), job.labels(), self._options)
            return self._step(classes, {_CLASSES: Output(classes.to_bytes())})
        if index == len(classes.names):
            return self._compare(classes)
        files: dict[str, Output | None] = {}
        if self._run is None:
            self._run = Run.start(classes.of(index), within_class(self._options))
            files[_PREPARED] = Output(self._run.prepared.to_bytes())
        if not self._run.done:
            step = self._run.advance(seconds, job.threads)
            if step.draws is not None:
                self._draws.append(f"draws/{step.start}")
                files[self._draws[-1]] = Output(step.draws)
            return self._step(classes, files)
        fit = self._run.result([job.artifact(name) for name in self._draws], job.threads)
        summary = summarise(classes.names[index], fit, fit.score_samples(classes.of(index)))
        files = dict.fromkeys([_PREPARED, *self._draws]) | {_fit_name(index): Output(fit.to_bytes())}
        self._finished.append(summary.model_dump(mode="json"))
        self._run, self._draws = None, []
        return self._step(classes, files)

    def _step(self, classes: Classes, files: dict[str, Output | None]) -> Step:
        run, count, sweeps = self._run, len(self._finished), self._options.sweeps
        arrays = {} if run is None else {"run": np.frombuffer(run.checkpoint(), np.uint8)}
        return Step(
            checkpoint=pack(_KIND, _FORMAT, {"finished": self._finished, "draws": self._draws}, arrays),
            completed=count * sweeps + (0 if run is None else run.sweeps_done),
            total=len(classes.names) * sweeps,
            stage=f"class {count + 1} of {len(classes.names)}" if count < len(classes.names) else "comparing",
            summary={"classes": self._finished, "dims": classes.values.shape[1], "notices": classes.notices},
            artifacts=files,
        )

    def _compare(self, classes: Classes) -> Step:
        job = self._job
        result = compare(
            classes, [Fit.from_bytes(job.artifact(_fit_name(i))) for i in range(len(classes.names))]
        )
        return Step(
            done=True,
            summary=result.report.model_dump(mode="json"),
            headline=float(np.mean([fit.relative_entropy.mean for fit in result.fits.values()])),
            artifacts={LOG_DENSITY: Output(representations.save_array(job.store, result.log_density))},
        )


start = PerClass
