"""Sampling the prior itself: nu0, kappa0 and the diagonal of S0, given a partition.

Their own priors are independent: nu0 - D and kappa0 are uniform in their logarithms, and each column's
S0_jj / nu0, the variance of a typical component, is Gamma with the column's variance as its mean. Every step
of `redraw` leaves the posterior of that model invariant. docs/method.md has the derivation.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from dirichlens.arrays import Floats
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.spectra import Spectra

_SLICE_WIDTH, _LONGEST_STEP = 6.0, 3.0


class Hyperprior(NamedTuple):
    extra_df: tuple[float, float] = (2.0, 1e6)
    """At the upper end components share one diagonal covariance, which is what noise asks for."""
    kappa: tuple[float, float] = (1e-6, 1.0)
    """Any larger, and one Gaussian could as well be many identical components."""
    shape: float = 0.5
    least_variance: float = 1e-8
    """Of a typical component, as a share of its column's. It keeps S0 from vanishing on a point mass."""


HYPERPRIOR = Hyperprior()


def redraw(
    base: BaseMeasure, spectra: Spectra, rng: np.random.Generator, hyperprior: Hyperprior = HYPERPRIOR
) -> BaseMeasure:
    """One round of exact updates, from `spectra` under `base`."""
    counts, means = spectra.counts, spectra.means
    extra_df, nu, size, variances = _draw_df_and_size(base, spectra, rng, hyperprior)

    # Given each component's precision L = R R' and its mean, the rest is conjugate.
    if base.diagonal:
        diagonals = rng.chisquare((nu + counts)[:, None], means.shape) / (size + spectra.growths)
        whitened = np.sqrt(diagonals) * means
    else:
        roots = spectra.whitened(size, _wishart_roots(nu + counts, len(base.scale), rng))
        diagonals, whitened = np.einsum("kij,kij->ki", roots, roots), (means[:, None] @ roots)[:, 0]
    distance = np.square(
        whitened + rng.standard_normal(means.shape) / np.sqrt(base.kappa + counts)[:, None]
    ).sum()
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


def tuned(
    base: BaseMeasure, spectra: Spectra, rng: np.random.Generator, hyperprior: Hyperprior = HYPERPRIOR
) -> BaseMeasure:
    """For warm-up only: a long step toward the likeliest prior.

    `redraw` moves a column's variance by about 1 / sqrt(components x nu0) of itself, which is next to nothing
    once nu0 is large. The likelihood's gradient in that variance is a difference of two sums, in two ways:
    their ratio is the right step, in one way where nu0 is large and in the other where it is small.
    """
    counts, means = spectra.counts, spectra.means
    # A prior that few components inform is slow to settle, and cheap to go over again.
    rounds = 2 + 6 // len(counts)
    extra_df, nu, size, variances = _draw_df_and_size(base, spectra, rng, hyperprior, rounds)
    explained = (nu + counts) @ spectra.explained(size)
    steps = np.log(np.maximum(explained, 1e-9)) - np.log(np.maximum((nu + counts).sum() - explained, 1e-9))
    steps = (steps - steps.mean()).clip(-_LONGEST_STEP, _LONGEST_STEP)
    variances = np.maximum(variances * np.exp(steps), hyperprior.least_variance)
    distances = np.square(spectra.whitened(size, means[:, :, None])).sum(axis=(1, 2))
    kappa = means.size / ((nu + counts) @ distances + (means.shape[1] / (base.kappa + counts)).sum())
    kappa = float(np.clip(kappa, *hyperprior.kappa))
    return replace(base, scale=base.spread * np.sqrt(nu * variances), kappa=kappa, extra_df=extra_df)


def _draw_df_and_size(
    base: BaseMeasure, spectra: Spectra, rng: np.random.Generator, hyperprior: Hyperprior, rounds: int = 1
) -> tuple[float, float, float, Floats]:
    """New values of nu0 - D, nu0, S0 as a multiple of the old, and each column's typical variance.

    The components' parameters are integrated out. Given the precisions instead, these would hardly move where
    components have fewer rows than nu0.
    """
    counts, growths = spectra.counts, spectra.growths
    variances = np.square(base.scale / base.spread) / base.nu
    dims = growths.shape[1]
    sizes, repeats = np.unique(counts, return_counts=True)
    offsets = np.zeros(1) if base.diagonal else np.arange(dims)
    # Each size's gamma functions count once for each component of that size, and the prior's count against.
    halves = (np.append(sizes, 0)[:, None] - offsets).ravel() / 2
    times = np.repeat(np.append(repeats, -len(counts)), len(offsets)) * (dims / len(offsets))
    owners, places = np.nonzero(growths)
    grown, rows = growths[owners, places], counts[owners]
    cells, typical = float(counts.sum()) * dims, float(variances.sum())

    def log_posterior(log_df: float, log_multiple: float) -> float:
        nu, multiple = base.nu - base.extra_df + math.exp(log_df), math.exp(log_multiple)
        size = multiple * nu / base.nu
        determinants = cells * math.log(size) + (nu + rows) @ np.log1p(grown / size)
        prior = hyperprior.shape * (dims * log_multiple - multiple * typical)
        return float(times @ special.gammaln(halves + nu / 2) - determinants / 2 + prior)

    log_df, log_multiple = math.log(base.extra_df), 0.0
    allowed = hyperprior.least_variance / variances.min(), math.inf
    for _ in range(rounds):
        log_df = _slice(partial(log_posterior, log_multiple=log_multiple), log_df, hyperprior.extra_df, rng)
        log_multiple = _slice(partial(log_posterior, log_df), log_multiple, allowed, rng)
    extra_df, multiple = math.exp(log_df), math.exp(log_multiple)
    nu = base.joint_dims + extra_df
    return extra_df, nu, multiple * nu / base.nu, multiple * variances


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
