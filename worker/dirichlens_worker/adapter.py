"""Runs any of the library's `Work` as a job: its files are artifacts, and its steps are commits."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from dirichlens.arrays import Array
from dirichlens.origins import Origins
from dirichlens.quantities import HEADLINES
from dirichlens.steps import FIT, Step, Task, Work
from dirichlens_store import artifacts, representations
from dirichlens_store.store import Store
from dirichlens_store.tables import Representation
from dirichlens_worker.work import Commit, Context, Output

_REPORTING_SHARE = 0.03
_LONGEST_UNREPORTED = 2.0


class StoredInput:
    def __init__(self, store: Store, row: Representation) -> None:
        self._store, self._row, self.name, self.view = store, row, row.name, row.view
        self.column_names: list[str] | None = row.details.get("column_names")

    @property
    def values(self) -> Array:
        return representations.values(self._store, self._row)

    @property
    def labels(self) -> Array | None:
        return representations.labels(self._store, self._row)

    @property
    def origins(self) -> Origins | None:
        return representations.origins(self._store, self._row)


class StoredFiles(Mapping[str, bytes]):
    def __init__(self, store: Store, job_id: str) -> None:
        self._store, self._job_id = store, job_id

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __getitem__(self, name: str) -> bytes:
        return artifacts.read(self._store, self._job_id, name)

    def __iter__(self) -> Iterator[str]:
        with self._store.read() as session:
            return iter([artifact.name for artifact in artifacts.of(session, self._job_id)])

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Adapter:
    def __init__(self, make: Callable[[Task], Work], job: Context) -> None:
        inputs = [StoredInput(job.store, row) for row in job.inputs]
        self._job, self._work = (
            job,
            make(Task(inputs, job.options, StoredFiles(job.store, job.id), job.checkpoint)),
        )
        self._report_due, self._progressed = 0.0, False

    def advance(self, seconds: float) -> Commit:
        if not self._job.cancelled:
            return self._commit(self._work.advance(seconds, self._job.threads))
        result = self._work.cut_short(self._job.threads)
        return Commit(done=True) if result is None else self._commit(Step(result=result))

    def _commit(self, step: Step) -> Commit:
        files = dict(step.files)
        if step.result is None:
            # The first progress is reported at once: it is the analysis's first point on its curve.
            summary = self._summary(due=not (step.overlap and self._progressed))
            self._progressed = bool(step.completed)
        else:
            summary, files[FIT] = step.result.report.model_dump(mode="json"), step.result.to_bytes()
        headlines = (summary[name]["mean"] for name in HEADLINES if summary and summary.get(name))
        return Commit(
            done=step.result is not None,
            checkpoint=self._work.checkpoint() if step.result is None else None,
            completed=step.completed,
            total=step.total,
            stage=step.stage,
            summary=summary,
            headline=next(headlines, None),
            progress=step.progress,
            artifacts={name: None if data is None else Output(data) for name, data in files.items()},
            overlap=step.overlap,
        )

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
