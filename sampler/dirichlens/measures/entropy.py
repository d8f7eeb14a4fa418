"""Relative entropy and total correlation of one partition's posterior predictive p.

Both need E_p[log p]. For a point from component k, log p(x) = log(w_k t_k(x)) + overlap(x). The first term's
mean is known, so only the overlap is left to Monte Carlo, and it is zero where components are well apart.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.kernels.factors import build
from dirichlens.mixture.kernels.measuring import log_densities, marginal_entropy, overlap
from dirichlens.mixture.kernels.state import TRIAL
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import mixture_weights
from dirichlens.options import Weights
from dirichlens.results.report import Estimate

_POINTS_AT_ONCE = 4096


@dataclass(frozen=True)
class Entropies:
    """One partition's predictive, with E_p[log p] estimated. Use it before the clustering changes."""

    clustering: Clustering
    indices: Array
    weights: Floats
    log_density: Estimate

    def relative_entropy(self) -> Estimate:
        """KL(p || the diagonal Gaussian with the data's column means and variances)."""
        clustering, model, base = self.clustering, self.clustering.model, self.clustering.model.base
        scalars, precisions = clustering.components.scalars[self.indices], np.square(base.scale / base.spread)
        means = clustering.components.parameters[self.indices, : model.dims]
        # In units of the columns' variances, the trace of S = I + the sum of x x' - (kappa0 + n) m m'.
        offsets = np.einsum("kj,kj,j->k", means, means, precisions)
        rows = np.bincount(clustering.partition.labels, model.squares)[self.indices]
        traces = precisions.sum() + rows - (base.kappa + scalars["count"]) * offsets
        squares = offsets + traces / (scalars["shrink"] * (base.df(scalars["count"]) - 2))
        return self._plus((np.log(2 * np.pi / precisions).sum() + self.weights @ squares) / 2)

    def total_correlation(self) -> Estimate:
        """KL(p || the product of its marginals)."""
        clustering, model = self.clustering, self.clustering.model
        scalars = clustering.components.scalars[self.indices]
        means = clustering.components.parameters[self.indices, : model.dims]
        diagonals = 1 + model.base.kappa * means**2
        for k, component in enumerate(self.indices):
            deviations = clustering.data.values[clustering.members(component), : model.dims] - means[k]
            diagonals[k] += np.einsum("ij,ij->j", deviations, deviations)
        df = model.base.df(scalars["count"])
        scales = np.sqrt(diagonals.T / (scalars["shrink"] * df))
        log_peaks = special.gammaln((df + 1) / 2) - special.gammaln(df / 2) - np.log(np.pi * df) / 2
        log_heights = np.log(self.weights) + log_peaks - np.log(scales)
        columns = zip(*(np.ascontiguousarray(array) for array in (log_heights, means.T, scales)), strict=True)
        marginals = sum(marginal_entropy(height, mean, scale, df) for height, mean, scale in columns)
        return self._plus(marginals)

    def _plus(self, exact: float) -> Estimate:
        return Estimate.with_error(self.log_density.mean + exact, self.log_density.mcse or 0.0)


@contextmanager
def _as_predictive(clustering: Clustering, alpha: float, kind: Weights) -> Iterator[tuple[Array, Floats]]:
    """Give the components the predictive's weights for a while. Yields their indices and those weights."""
    indices, weights = clustering.occupied, mixture_weights(clustering.sizes, alpha, kind)
    if kind == "restaurant":
        build(*clustering.arrays, TRIAL, indices[:0])
        indices = np.append(indices, TRIAL)
    log_weights = clustering.components.scalars["log_weight"]
    usual, log_weights[indices] = log_weights[indices], np.log(weights)
    yield indices, weights
    log_weights[indices] = usual


def scores(clustering: Clustering, alpha: float, kind: Weights, values: Floats, rows: Array) -> Floats:
    """`Predictive.logpdf` of `values[rows]`, but with screening."""
    base, result = clustering.model.base, np.empty(len(rows))
    points = Model.points(values, rows, base)
    with _as_predictive(clustering, alpha, kind) as (indices, weights):
        largest_first = indices[np.argsort(-weights, kind="stable")]
        log_densities(*clustering.arrays, largest_first, points, np.linalg.norm(points, axis=1), result)
    return result - base.log_volume


def entropies(
    clustering: Clustering, alpha: float, kind: Weights, points: int, rng: np.random.Generator
) -> Entropies:
    """Estimate E_p[log p] from `points` draws, spread over the components in proportion to their weights."""
    model, overlaps = clustering.model, np.empty(points)
    separate = model.dims // model.base.joint_dims
    with _as_predictive(clustering, alpha, kind) as (indices, weights):
        chosen = clustering.components.scalars[indices]
        df = model.base.df(chosen["count"])
        owners = np.searchsorted(np.cumsum(weights[:-1]), (np.arange(points) + rng.random()) / points)
        for start in range(0, points, _POINTS_AT_ONCE):
            part = slice(start, start + _POINTS_AT_ONCE)
            count = len(owners[part])
            noise = rng.standard_normal((count, model.dims))
            noise /= np.sqrt(rng.chisquare(df[owners[part], None], (count, separate)))
            drawn = np.zeros((count, clustering.data.values.shape[1]))
            overlap(*clustering.arrays, indices, indices[owners[part]], noise, drawn, overlaps[part])
    growth = special.digamma(chosen["slope"]) - special.digamma(df / 2)
    own = chosen["log_weight"] + chosen["base"] - chosen["slope"] * growth * separate

    # Neighbouring points share a stratum, so their differences show the variance within strata.
    steps = overlaps[1:] - overlaps[:-1]
    mcse = float(np.sqrt(steps @ steps / (2 * len(steps) * points)))
    log_density = Estimate.with_error(float(weights @ own + overlaps.sum() / points), mcse)
    return Entropies(clustering, indices, weights, log_density)
