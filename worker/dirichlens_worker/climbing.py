"""The work of any Gaussian-process analysis: prepare the data, climb the bound, and evaluate."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from dirichlens.gp.inputs import Inputs, Source
from dirichlens.gp.verdict import SEARCH_STEPS, BoundReport
from dirichlens_store.gp import BOUND, FIT, INPUTS
from dirichlens_torch.gp.run import Run
from dirichlens_worker.work import Context, Output, Step

RunType = TypeVar("RunType", bound=Run[Any, Any])


class Climb(ABC, Generic[RunType]):
    def __init__(self, job: Context) -> None:
        self.job = job
        self._run: RunType | None = None
        if job.checkpoint is not None:
            self._run = self.run(Inputs.from_bytes(job.artifact(INPUTS)), job.checkpoint)

    @abstractmethod
    def prepare(self, sources: list[Source]) -> Inputs: ...

    @abstractmethod
    def run(self, inputs: Inputs, checkpoint: bytes | None) -> RunType: ...

    def pictures(self, run: RunType) -> dict[str, Output]:
        """What the page needs, beyond the summary, to draw the run as it stands."""
        return {}

    def advance(self, seconds: float) -> Step:
        if self._run is None:
            return self._start()
        return self._evaluate(self._run) if self._run.done else self._climb(self._run, seconds)

    def _start(self) -> Step:
        job = self.job
        inputs = self.prepare(
            [Source(each.name, job.values(i), job.labels(i), each.view) for i, each in enumerate(job.inputs)]
        )
        self._run = self.run(inputs, None)
        return Step(
            checkpoint=self._run.checkpoint(),
            completed=0,
            stage="searching",
            artifacts={INPUTS: Output(inputs.to_bytes())},
        )

    def _climb(self, run: RunType, seconds: float) -> Step:
        start = run.steps_done
        run.advance(seconds, self.job.threads)
        traces = {name: values[:, start:] for name, values in run.trace.items()}
        return Step(
            checkpoint=run.checkpoint(),
            completed=run.steps_done,
            stage="searching" if run.steps_done < SEARCH_STEPS else "refining",
            progress=[(BOUND, {"start": start, "stop": run.steps_done, **traces})],
            artifacts=self.pictures(run),
            overlap=not run.done,
            **_reported(run.report()),
        )

    def _evaluate(self, run: RunType) -> Step:
        fit = run.result()
        return Step(done=True, artifacts={FIT: Output(fit.to_bytes())}, **_reported(fit.report))


def _reported(report: BoundReport) -> dict[str, Any]:
    summary = report.model_dump(mode="json")
    return {"summary": summary, "headline": (summary.get("effective_dimension") or {}).get("mean")}
