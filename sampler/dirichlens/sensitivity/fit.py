"""Run a sensitivity analysis in this process."""

from typing import Any, Unpack

from dirichlens.keywords import takes
from dirichlens.readers.representation import as_input
from dirichlens.sensitivity.options import SensitivityKeywords, SensitivityOptions
from dirichlens.sensitivity.result import Sensitivity
from dirichlens.sensitivity.work import SensitivityWork
from dirichlens.steps import Task, finish


@takes(SensitivityOptions)
def fit_sensitivity(
    X: Any,
    *,
    labels: Any = None,
    attributes: Any = None,
    groups: Any = None,
    progress: bool | None = None,
    threads: int | None = None,
    **options: Unpack[SensitivityKeywords],
) -> Sensitivity:
    """The held-out relative entropy of `X`, against the rows that are used and the dimensions that are kept.

    It shows whether more rows would change the answer. The other arguments are as in `dirichlens.fit`.
    """
    work = SensitivityWork(Task([as_input(X, labels, attributes)], options, {}), groups)
    result: Sensitivity = finish(work, {}, progress=progress, threads=threads)
    return result
