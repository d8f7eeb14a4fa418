"""Sampling the prior itself: nu0, kappa0 and the diagonal of S0, given a partition.

Their own priors are independent: nu0 - D and kappa0 are uniform in their logarithms, and each column's
S0_jj / nu0, the variance of a typical component, is Gamma with the column's variance as its mean. Every step
here leaves the posterior of that model invariant. docs/method.md has the derivation.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from dirichlens.arrays import Floats
from dirichlens.mixture.prior import BaseMeasure

_SLICE_WIDTH = 6.0


class Hyperprior(NamedTuple):
    extra_df: tuple[float, float] = (2.0, 1e6)
    """At the upper end components share one diagonal covariance, which is what noise asks for."""
    kappa: tuple[float, float] = (1e-6, 1.0)
    """Any larger, and one Gaussian could as well be many identical components."""
    shape: float = 0.5
    least_variance: float = 1e-8
    """Of a typical component, as a share of its column's. It keeps S0 from vanishing on a point mass."""


HYPERPRIOR = Hyperprior()


class Moments(NamedTuple):
    """All that the prior's conditional distribution needs of each component's rows, about m0."""

    counts: Floats
    means: Floats
    scatters: Floats
    """About the means: a matrix each or, with diagonal covariance, its diagonal."""

    @classmethod
    def of(cls, groups: Iterable[Floats], *, diagonal: bool, weights: Floats | None = None) -> Self:
        """`weights`, for the rows of a single group, scale their precisions."""
        found = []
        for rows in groups:
            mean = np.average(rows, axis=0, weights=weights)
            centred = rows - mean if weights is None else (rows - mean) * np.sqrt(weights)[:, None]
            found.append(
                (len(rows), mean, np.square(centred).sum(axis=0) if diagonal else centred.T @ centred)
            )
        return cls(*(np.array(part, np.float64) for part in zip(*found, strict=True)))

    def in_units_of(self, unit: Floats) -> Self:
        squares = np.square(unit) if self.scatters.ndim == 2 else np.outer(unit, unit)
        return self._replace(means=self.means / unit, scatters=self.scatters / squares)


def redraw(
    base: BaseMeasure, moments: Moments, rng: np.random.Generator, hyperprior: Hyperprior = HYPERPRIOR
) -> BaseMeasure:
    """One round of updates, from `moments` in the modelled matrix's units."""
    counts, averages, scatters = moments.in_units_of(base.scale)
    kappas = base.kappa + counts
    pulled = averages * np.sqrt(base.kappa * counts / kappas)[:, None]
    # S = I + U diag(growths) U', so any multiple of S0 only shifts the eigenvalues.
    if base.diagonal:
        growths, axes = scatters + np.square(pulled), None
    else:
        growths, axes = np.linalg.eigh(scatters + pulled[:, :, None] * pulled[:, None, :])
    growths = np.maximum(growths, 0)
    variances = np.square(base.scale / base.spread) / base.nu

    extra_df, multiple = _draw_df_and_size(base, counts, growths, variances, rng, hyperprior)
    nu = base.nu + extra_df - base.extra_df
    size, variances = multiple * nu / base.nu, multiple * variances

    # Given each component's precision L = R R' and its mean, the rest is conjugate.
    means = averages * (counts / kappas)[:, None]
    if axes is None:
        diagonals = rng.chisquare((nu + counts)[:, None], growths.shape) / (size + growths)
        whitened = np.sqrt(diagonals) * means
    else:
        # The symmetric root, so that no draw depends on which eigenvectors a machine happens to choose.
        roots = axes / np.sqrt(size + growths)[:, None, :] @ axes.mT
        roots = roots @ _wishart_roots(nu + counts, len(base.scale), rng)
        diagonals, whitened = np.einsum("kij,kij->ki", roots, roots), np.einsum("ki,kij->kj", means, roots)
    distance = np.square(whitened + rng.standard_normal(means.shape) / np.sqrt(kappas)[:, None]).sum()
    log_kappa = _slice(
        lambda x: (means.size * x - distance * math.exp(x)) / 2, math.log(base.kappa), hyperprior.kappa, rng
    )
    rates = hyperprior.shape * variances + size * diagonals.sum(axis=0) / 2
    drawn = variances * rng.gamma(hyperprior.shape + len(counts) * nu / 2, 1 / rates)
    # Refusing a draw below the bound is the Metropolis step of the truncated distribution.
    variances = np.where(drawn >= hyperprior.least_variance, drawn, variances)
    return replace(
        base, scale=base.spread * np.sqrt(nu * variances), kappa=math.exp(log_kappa), extra_df=extra_df
    )


def _draw_df_and_size(
    base: BaseMeasure,
    counts: Floats,
    growths: Floats,
    variances: Floats,
    rng: np.random.Generator,
    hyperprior: Hyperprior,
) -> tuple[float, float]:
    """nu0 - D, and a factor on all typical variances, with the components' parameters integrated out.

    Drawn given the precisions instead, they would hardly move where components have fewer rows than nu0.
    """
    dims = growths.shape[1]
    sizes, repeats = np.unique(counts, return_counts=True)
    offsets = np.zeros(1) if base.diagonal else np.arange(dims)
    # Each size's gamma functions count once for each component of that size, and the prior's count against.
    halves = (np.append(sizes, 0)[:, None] - offsets).ravel() / 2
    times = np.repeat(np.append(repeats, -len(counts)), len(offsets)) * (dims / len(offsets))
    cells, typical = float(counts.sum()) * dims, float(variances.sum())

    def log_posterior(log_df: float, log_multiple: float) -> float:
        nu, multiple = base.nu - base.extra_df + math.exp(log_df), math.exp(log_multiple)
        size = multiple * nu / base.nu
        determinants = cells * math.log(size) + (nu + counts) @ np.log1p(growths / size).sum(1)
        prior = hyperprior.shape * (dims * log_multiple - multiple * typical)
        return float(times @ special.gammaln(halves + nu / 2) - determinants / 2 + prior)

    log_df = _slice(lambda x: log_posterior(x, 0), math.log(base.extra_df), hyperprior.extra_df, rng)
    allowed = hyperprior.least_variance / variances.min(), math.inf
    return math.exp(log_df), math.exp(_slice(lambda x: log_posterior(log_df, x), 0, allowed, rng))


def _slice(
    log_density: Callable[[float], float], start: float, bounds: tuple[float, float], rng: np.random.Generator
) -> float:
    """A slice-sampling step (Neal 2003) on the logarithm of a value that lies within `bounds`."""
    level, left = log_density(start) - rng.exponential(), start - _SLICE_WIDTH * rng.random()
    low, high = (
        min(start, max(left, math.log(bounds[0]))),
        max(start, min(left + _SLICE_WIDTH, math.log(bounds[1]))),
    )
    while log_density(drawn := rng.uniform(low, high)) < level:
        low, high = (drawn, high) if drawn < start else (low, drawn)
    return drawn


def _wishart_roots(df: Floats, dims: int, rng: np.random.Generator) -> Floats:
    """Bartlett's triangular roots of Wishart(df, I) matrices."""
    roots, below, diagonal = np.zeros((len(df), dims, dims)), np.tril_indices(dims, -1), np.arange(dims)
    roots[:, *below] = rng.standard_normal((len(df), len(below[0])))
    roots[:, diagonal, diagonal] = np.sqrt(rng.chisquare(df[:, None] - diagonal))
    return roots
