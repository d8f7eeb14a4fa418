"""Relative entropy and total correlation of one partition's posterior predictive p.

Both need E_p[log p]. For a point from component k, log p(x) = log(w_k t_k(x)) + overlap(x). The first term's
mean is known, so only the overlap is left to Monte Carlo, and it is zero where components are well apart.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.kernels.factors import build
from dirichlens.mixture.kernels.measuring import marginal_entropy, overlap
from dirichlens.mixture.kernels.state import TRIAL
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
        model, scalars = self.clustering.model, self.clustering.components.scalars[self.indices]
        squares = scalars["norm"] ** 2 + scalars["trace"] / (
            scalars["shrink"] * (model.base.df(scalars["count"]) - 2)
        )
        variance = model.base.variance
        cross_entropy = (model.dims * np.log(2 * np.pi * variance) + self.weights @ squares / variance) / 2
        return self._plus(cross_entropy)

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


def entropies(
    clustering: Clustering, alpha: float, kind: Weights, points: int, rng: np.random.Generator
) -> Entropies:
    """Estimate E_p[log p] from `points` draws, spread over the components in proportion to their weights."""
    model, scalars = clustering.model, clustering.components.scalars
    indices, weights = clustering.occupied, mixture_weights(clustering.sizes, alpha, kind)
    if kind == "restaurant":
        build(*clustering.arrays, TRIAL, indices[:0])
        indices = np.append(indices, TRIAL)
    chosen = scalars[indices]
    df, log_weights = model.base.df(chosen["count"]), np.log(weights)
    growth = special.digamma(chosen["slope"]) - special.digamma(df / 2)
    own = log_weights + chosen["base"] - chosen["slope"] * growth * (model.dims if model.base.diagonal else 1)

    owners = np.searchsorted(np.cumsum(weights[:-1]), (np.arange(points) + rng.random()) / points)
    overlaps = np.empty(points)
    scalars["log_weight"][indices] = log_weights
    for start in range(0, points, _POINTS_AT_ONCE):
        part = slice(start, start + _POINTS_AT_ONCE)
        count = len(owners[part])
        noise = rng.standard_normal((count, model.dims))
        noise /= np.sqrt(
            rng.chisquare(df[owners[part], None], (count, model.dims if model.base.diagonal else 1))
        )
        drawn = np.zeros((count, clustering.data.values.shape[1]))
        overlap(*clustering.arrays, indices, indices[owners[part]], noise, drawn, overlaps[part])
    scalars["log_weight"][indices] = chosen["log_weight"]

    # Neighbouring points share a stratum, so their differences show the variance within strata.
    steps = overlaps[1:] - overlaps[:-1]
    mcse = float(np.sqrt(steps @ steps / (2 * len(steps) * points)))
    return Entropies(
        clustering,
        indices,
        weights,
        Estimate.with_error(float(weights @ own + overlaps.sum() / points), mcse),
    )
