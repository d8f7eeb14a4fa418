"""A job's work in a worker's memory, and what is stored of it after each step."""

import time
from collections.abc import Mapping
from typing import Any

from dirichlens.steps import Step, Work
from dirichlens_store.tables import Job

_REPORTING_SHARE = 0.03
_LONGEST_UNREPORTED = 2.0


class LoadedJob:
    def __init__(self, job: Job, work: Work) -> None:
        self.id, self.options, self.memory, self._work = job.id, job.options, job.memory, work
        self.steps = job.steps
        """The count of committed steps that this state reflects."""
        self._report_due, self._progressed = 0.0, False

    def advance(self, seconds: float, threads: int) -> tuple[Step, bytes | None, Mapping[str, Any] | None]:
        """The next step, with the checkpoint and the summary after it. A step with a result needs neither."""
        step = self._work.advance(seconds, threads)
        if step.result is not None:
            return step, None, None
        # The first progress is reported at once: it is the analysis's first point on its curve.
        summary = self._summary(due=not (step.overlap and self._progressed))
        self._progressed = bool(step.completed)
        return step, self._work.checkpoint(), summary

    def conclude(self, threads: int) -> tuple[Step, None, None]:
        """The last step of a cancelled job, which only makes a result of the work so far."""
        return Step(result=self._work.cut_short(threads), done=True), None, None

    def _summary(self, *, due: bool) -> Mapping[str, Any] | None:
        """The report so far, as often as a small share of the time pays for."""
        began = time.monotonic()
        if not due and began < self._report_due:
            return None
        # By this thread's own clock, so that a busy machine does not space the reports out further.
        working = time.thread_time()
        summary = self._work.summary()
        self._report_due = began + min((time.thread_time() - working) / _REPORTING_SHARE, _LONGEST_UNREPORTED)
        return summary
