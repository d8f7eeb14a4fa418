"""Run a mixture analysis in this process, or take a finished one further."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, Unpack

from dirichlens.fitting.posterior import Posterior
from dirichlens.fitting.stored import DESCRIBED, DRAWS, FOLDS, MEASURES, PREPARED
from dirichlens.keywords import takes
from dirichlens.options import FitKeywords, FitOptions, whole_number
from dirichlens.quantities import UNSAMPLED
from dirichlens.readers.representation import as_input
from dirichlens.steps import GivenInput, Task, finish


class Fit(Posterior):
    """Chains, their kept partitions and the measures. Get one from `dirichlens.fit` or `dirichlens.load`."""

    def extend(self, sweeps: int, *, progress: bool | None = None, threads: int | None = None) -> "Fit":
        """Run the chains for `sweeps` more, and return a new fit."""
        total = self.report.sweeps + whole_number("sweeps", sweeps, least=1)
        options = self.options.model_dump() | {"sweeps": total, "stop_when_stable": False}
        files = {PREPARED: self.prepared.to_bytes(), DRAWS: self._draws.to_bytes()}
        files |= {FOLDS: self._scored.to_bytes()} if self._scored else {}
        described = {name: value for name, value in self.report.measures.items() if name in UNSAMPLED}
        files[DESCRIBED] = MEASURES.dump_json(described)
        given = GivenInput("the array", None, self.user_labels, origins=self._origins)
        longer = _sample(Task([given], options, files, self._state.to_bytes()), files, progress, threads)
        return replace(longer, _shared=self._shared)


@takes(FitOptions)
def fit(
    X: Any,
    *,
    init: Sequence[Any] | None = None,
    labels: Any = None,
    groups: Any = None,
    progress: bool | None = None,
    threads: int | None = None,
    **options: Unpack[FitKeywords],
) -> Fit:
    """Sample a Dirichlet-process Gaussian mixture for the rows of `X`, and measure it.

    `X` is an array, or a `Representation`, which brings its labels, ids and texts.
    `init` holds one array of starting labels per chain. `labels` are your own classes, which the components
    are compared with. `groups` marks rows that belong together, such as one text's tokens, and so share a
    fold. `progress` forces the bar on or off; by default it shows in terminals and notebooks.
    Ctrl-C ends the run and returns what was sampled.
    """
    if init is not None:
        options.setdefault("chains", len(init))
    files: dict[str, bytes] = {}
    task = Task([as_input(X, labels)], options, files)
    return _sample(task, files, progress, threads, init=init, groups=groups)


def _sample(
    task: Task, files: dict[str, bytes], progress: bool | None, threads: int | None, **given: Any
) -> Fit:
    # Imported here so that opening a fit, which the API process does, loads no numba.
    from dirichlens.fitting.work import MixtureWork

    posterior = finish(MixtureWork(task, resumable=False, **given), files, progress=progress, threads=threads)
    return Fit(*(getattr(posterior, each.name) for each in fields(Posterior)))
