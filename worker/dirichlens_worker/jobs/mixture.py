"""A mixture analysis: prepare the data, sweep, and then measure."""

import time
from typing import Any

import numpy as np

from dirichlens.mixture.fitting import fit
from dirichlens.mixture.run import Run
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.results.report import Report
from dirichlens_store import artifacts
from dirichlens_store.mixture import DRAWS, FIT, PREPARED, SEATINGS, TRACE, as_published
from dirichlens_worker.work import Context, Output, Step

_REPORTING_SHARE = 0.03


class Mixture:
    def __init__(self, job: Context) -> None:
        self._job = job
        self._options = FitOptions.checked(**job.options)
        self._run: Run | None = None
        self._report_due = 0.0
        self._draws: dict[str, bytes] = {}
        if job.checkpoint is not None:
            prepared = Prepared.from_bytes(job.artifact(PREPARED))
            self._run = Run.resume(prepared, self._options, job.checkpoint, labels=job.labels())

    def advance(self, seconds: float) -> Step:
        if self._run is None:
            return self._prepare()
        return self._measure(self._run) if self._run.done else self._sweep(self._run, seconds)

    def _prepare(self) -> Step:
        run = self._run = Run.start(self._job.values(), self._options, labels=self._job.labels())
        rows, dims = run.prepared.values.shape
        return Step(
            checkpoint=run.checkpoint(),
            completed=0,
            stage=self._stage(run),
            summary={
                "rows": rows,
                "dims": dims,
                "notices": run.prepared.notices,
                "label_names": run.label_names,
            },
            artifacts={PREPARED: Output(run.prepared.to_bytes())},
        )

    def _sweep(self, run: Run, seconds: float) -> Step:
        step = run.advance(seconds=seconds, threads=self._job.threads)
        trace = {name: as_published(name, values) for name, values in step.trace.items()}
        progress: list[tuple[str, dict[str, Any]]] = [
            (TRACE, {"start": step.start, "stop": step.stop, **trace})
        ]
        if step.seatings:
            progress.append((SEATINGS, {SEATINGS: step.seatings}))
        draws = {f"{DRAWS}{step.start:09}": step.draws} if step.draws else {}
        self._draws |= draws
        return Step(
            checkpoint=run.checkpoint(),
            completed=step.stop,
            stage=self._stage(run),
            progress=progress,
            overlap=not run.done,
            artifacts={name: Output(content) for name, content in draws.items()},
            **self._live_report(run),
        )

    def _measure(self, run: Run) -> Step:
        store = self._job.store
        with store.read() as session:
            stored = [kept for kept in artifacts.of(session, self._job.id) if kept.name.startswith(DRAWS)]
        draws = [self._draws.get(kept.name) or store.blobs.get(kept.key) for kept in stored]
        result = run.result(draws, threads=self._job.threads)
        return Step(
            done=True,
            total=run.sweeps_done,
            artifacts={FIT: Output(result.to_bytes())},
            **_reported(run, result.report),
        )

    def _live_report(self, run: Run) -> dict[str, Any]:
        began = time.monotonic()
        if began < self._report_due:
            return {}
        # By this thread's own clock, so that a busy machine does not space the reports out further.
        working = time.thread_time()
        report = run.report()
        self._report_due = began + min((time.thread_time() - working) / _REPORTING_SHARE, 2)
        return _reported(run, report)

    def _stage(self, run: Run) -> str:
        if run.done:
            return "measuring"
        return "warming up" if run.sweeps_done < self._options.warmup_sweeps else "sampling"


def _reported(run: Run, report: Report) -> dict[str, Any]:
    return {
        "summary": report.model_dump(mode="json") | {"label_names": run.label_names},
        "headline": report.relative_entropy.mean if report.relative_entropy else None,
    }


def warm_up() -> None:
    """Load the kernels, or compile them if this is the first time, before a user is waiting for them."""
    fit(
        np.random.default_rng(0).normal(size=(20, 2)),
        chains=2,
        sweeps=24,
        points=100,
        threads=1,
        progress=False,
    )


start = Mixture
