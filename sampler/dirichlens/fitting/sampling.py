"""Run a mixture analysis in this process."""

from collections.abc import Sequence
from typing import Any, Unpack

from dirichlens.fitting.fit import Fit
from dirichlens.fitting.work import MixtureWork
from dirichlens.keywords import takes
from dirichlens.options import FitKeywords, FitOptions
from dirichlens.readers.representation import as_input
from dirichlens.steps import Task, finish


@takes(FitOptions)
def fit(
    X: Any,
    *,
    init: Sequence[Any] | None = None,
    labels: Any = None,
    attributes: Any = None,
    groups: Any = None,
    progress: bool | None = None,
    threads: int | None = None,
    **options: Unpack[FitKeywords],
) -> Fit:
    """Sample a Dirichlet-process Gaussian mixture for the rows of `X`, and measure it.

    `X` is an array, or a `Representation`, which brings its labels, attributes, ids and texts.
    `attributes` is a dictionary of columns, or a data frame, that describes the rows: see `Fit.follows`.
    `init` holds one array of starting labels per chain. `labels` are your own classes, which the components
    are compared with. `groups` marks rows that belong together, such as one text's tokens, and so share a
    fold. `progress` forces the bar on or off; by default it shows in terminals and notebooks.
    Ctrl-C ends the run and returns what was sampled.
    """
    if init is not None:
        options.setdefault("chains", len(init))
    files: dict[str, bytes] = {}
    work = MixtureWork(Task([as_input(X, labels, attributes)], options, files), init, groups, resumable=False)
    result: Fit = finish(work, files, progress=progress, threads=threads)
    return result
