"""Run a per-class analysis in this process."""

from typing import Any, Unpack

from dirichlens.classes.result import ClassFit
from dirichlens.classes.work import ClassesWork
from dirichlens.keywords import takes
from dirichlens.options import FitKeywords, FitOptions
from dirichlens.readers.representation import as_input
from dirichlens.steps import Task, finish


@takes(FitOptions)
def fit_classes(
    X: Any,
    labels: Any = None,
    *,
    progress: bool | None = None,
    threads: int | None = None,
    **options: Unpack[FitKeywords],
) -> ClassFit:
    """Sample one Dirichlet-process Gaussian mixture for each label.

    All rows are reduced together first, so that the classes' densities can be compared.
    """
    files: dict[str, bytes] = {}
    work = ClassesWork(Task([as_input(X, labels)], options, files))
    result: ClassFit = finish(work, files, progress=progress, threads=threads)
    return result
