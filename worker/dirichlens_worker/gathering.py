"""Starts the work of a kind that reads other analyses' results, which only the store has."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dirichlens.steps import Task, Work
from dirichlens_store.kinds.declaration import AnalysisKind
from dirichlens_worker.work import Context


def with_gathered(kind: AnalysisKind[Any], make: Callable[[Task], Work], job: Context, task: Task) -> Work:
    """Its first step stores the files, so whatever happens to those analyses later, it goes on unchanged."""
    if kind.gather is None or task.checkpoint is not None:
        return make(task)
    with job.store.read() as session:
        gathered = kind.gather(session, kind.options.checked(**job.options), job.inputs)
    return make(replace(task, files=gathered.files))
