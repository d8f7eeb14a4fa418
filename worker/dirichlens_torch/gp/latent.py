"""The Bayesian GP-LVM (Titsias and Lawrence 2010), of one view or of several that share a latent space."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor

from dirichlens.arrays import Floats
from dirichlens.gp.inputs import Views, prepare_views
from dirichlens.gp.latent_report import LatentReport, latent_report
from dirichlens.gp.options import LatentKeywords, LatentOptions
from dirichlens.gp.results import LatentFit
from dirichlens.gp.sketch import SKETCHED_ROWS, Sketch
from dirichlens.gp.stored import SKETCH
from dirichlens.gp.verdict import RestartState
from dirichlens.keywords import takes
from dirichlens.measures.linear import participation_ratio
from dirichlens.readers.representation import Representation
from dirichlens.steps import GivenInput, Input
from dirichlens_torch.gp.expectations import expected_kernel
from dirichlens_torch.gp.mapping import Terms
from dirichlens_torch.gp.restart import Restart
from dirichlens_torch.gp.run import BoundRun, computing
from dirichlens_torch.gp.work import BoundWork


@takes(LatentOptions)
def fit_latent_gp(
    views: Any,
    *,
    labels: Any = None,
    progress: bool | None = None,
    threads: int | None = None,
    **options: Unpack[LatentKeywords],
) -> LatentFit:
    """Find the latent dimensions behind one matrix, or the shared and private ones behind several.

    `views` is a matrix or a representation, or a list or dict of them whose rows are the same examples.
    `labels` only colour the map. A progress bar shows on a terminal unless `progress` says otherwise, and
    Ctrl-C returns the fit so far.
    """
    if isinstance(views, Mapping):
        sources = [as_source(str(name), view)._replace(name=str(name)) for name, view in views.items()]
    elif isinstance(views, list | tuple) and not (views and _is_row(views[0])):
        sources = [as_source(f"view {index}", view) for index, view in enumerate(views)]
    else:
        sources = [as_source("the array", views)]
    if labels is not None:
        sources = [source._replace(labels=labels) for source in sources]
    result: LatentFit = LatentWork.fit(sources, options, progress, threads)
    return result


def as_source(name: str, given: Any) -> GivenInput:
    if isinstance(given, Representation):
        return GivenInput(given.name, given.values, given.labels, given.view)
    return GivenInput(name, given)


def _is_row(entry: Any) -> bool:
    """Whether a list that starts with `entry` is one matrix, written out row by row."""
    return isinstance(entry, list | tuple) and all(map(np.isscalar, entry))


class ViewsRestart(Restart):
    """Each view has one kernel, which explains all its columns."""

    def __init__(self, values: Tensor, widths: list[int], options: LatentOptions, number: int) -> None:
        super().__init__(values, len(widths), options, number)
        self._membership = torch.block_diag(*(values.new_ones(1, width) for width in widths))

    def likelihood(self, terms: Terms, rows: int) -> Tensor:
        return torch.sum(self._membership * (terms.constant - terms.misfit / 2))

    def measure(self) -> float:
        weights = self.mapping.weights.numpy(force=True)
        return participation_ratio((weights / weights.max(axis=1, keepdims=True)).max(axis=0))

    @torch.no_grad()
    def reconstruction_errors(self, terms: Terms) -> Floats:
        """For each view, the root mean square of the data less its posterior mean."""
        weights = self.mapping.whitening(self.kernels).mT @ terms.coefficients * self._membership[:, None]
        total = torch.zeros_like(self.values[0])
        for mean, variance, values in self._blocks():
            expected = expected_kernel(mean, variance, self.mapping.inducing, self.mapping.weights)
            total += (values - torch.einsum("knm,kmd->nd", expected, weights)).square().sum(0)
        squares = self._membership @ total / self._membership.sum(1) / len(self.values)
        return torch.sqrt(squares).numpy(force=True)


class LatentRun(BoundRun[ViewsRestart, LatentOptions]):
    OPTIONS, MEASURE = LatentOptions, "effective_dimension"

    @staticmethod
    def prepare(inputs: Sequence[Input], options: LatentOptions) -> Views:
        return prepare_views(inputs, options.dims)

    def _restart(self, number: int) -> ViewsRestart:
        return ViewsRestart(self._values, self.inputs.widths, self.options, number)

    def report(self) -> LatentReport:
        return self._report(self._recent())

    def pictures(self) -> dict[str, bytes]:
        """Some rows' latents so far, at the restart that leads."""
        outcomes = self._recent()
        best = int(np.argmax([outcome.bound for outcome in outcomes]))
        rows = np.sort(self._schedule.sample[:SKETCHED_ROWS])
        mean, variance = self.restarts[best].latents(outcomes[best].order)
        return {SKETCH: Sketch(rows, mean[rows], variance[rows]).to_bytes()}

    def result(self) -> LatentFit:
        with computing():
            outcomes, terms = self._evaluated()
            best = int(np.argmax([outcome.bound for outcome in outcomes]))
            report = self._report(outcomes, self.restarts[best].reconstruction_errors(terms[best]))
        mean, variance = self.restarts[best].latents(outcomes[best].order)
        return LatentFit(
            report=report,
            options=self.options,
            trace=self.trace,
            latent_mean=mean,
            latent_variance=variance,
            user_labels=self.inputs.labels,
        )

    def _report(self, outcomes: list[RestartState], errors: Floats | None = None) -> LatentReport:
        climbing = self._climbing(outcomes)
        return latent_report(self.inputs, outcomes, steps=self.steps_done, climbing=climbing, errors=errors)


class LatentWork(BoundWork):
    RUN = LatentRun
