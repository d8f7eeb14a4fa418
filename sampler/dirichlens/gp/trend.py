"""A smooth trend through a curve whose points carry their own errors."""

import itertools

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from dirichlens.arrays import Floats
from dirichlens.errors import InputError
from dirichlens.gp.regression import Band, Kernel, Posterior

# A handful of points cannot pin down a kernel, and the single best one would give too narrow a band. So the
# trend averages over these, for positions scaled to [0, 1] and values scaled to unit spread.
_LENGTHSCALES = np.geomspace(0.1, 3.2, 6)
_VARIANCES = (1.0, 4.0, 16.0)
# Scatter that the points' own errors leave out, such as the luck of one training run.
_SCATTERS = (0.003, 0.03, 0.1, 0.3, 1.0)
_MOST_POSITIONS = 100


def trend(
    x: ArrayLike,
    y: ArrayLike,
    error: ArrayLike,
    *,
    log_x: bool = False,
    points: int = 100,
    level: float = 0.95,
) -> Band | None:
    """The trend across the range of `x`, or None where fewer than three positions have a value.

    `error` holds standard errors. A point without one is given the largest that is known. With `log_x` the
    trend is smooth in log x, and positions that are not positive are left out.
    """
    positions, values, errors = (np.asarray(each, np.float64) for each in (x, y, error))
    if not positions.shape == values.shape == errors.shape or positions.ndim != 1:
        raise InputError("A trend needs one value and one error for each position.")
    usable = np.isfinite(positions) & np.isfinite(values) & ((positions > 0) | (not log_x))
    positions, values, errors = positions[usable], values[usable], np.abs(errors[usable])
    if len(np.unique(positions)) < 3:
        return None
    known = np.isfinite(errors)
    errors = np.where(known, errors, errors[known].max(initial=0.0))
    positions = np.log(positions) if log_x else positions

    centre, spread = _centre_and_spread(values, errors)
    grid = np.linspace(0, 1, points)
    start, span = positions.min(), np.ptp(positions)
    mean, deviation = _average((positions - start) / span, (values - centre) / spread, errors / spread, grid)
    mean, half = centre + spread * mean, spread * deviation * special.ndtri((1 + level) / 2)
    grid = start + span * grid
    return Band(np.exp(grid) if log_x else grid, mean, mean - half, mean + half)


def _centre_and_spread(values: Floats, errors: Floats) -> tuple[float, float]:
    """The scale of the curve, which one wild point with a wide error must not set."""
    typical = np.median(errors)
    weights = 1 / (errors**2 + typical**2) if typical > 0 else np.ones_like(errors)
    centre = np.average(values, weights=weights)
    spread = np.hypot(np.sqrt(np.average((values - centre) ** 2, weights=weights)), typical)
    return float(centre), float(spread) or 1e-9


def _average(x: Floats, y: Floats, errors: Floats, grid: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of the function, with each kernel weighted by its evidence."""
    evidence, means, variances = [], [], []
    for scatter in _SCATTERS:
        at, pooled, pooled_errors, within = _pool(x, y, np.hypot(errors, scatter))
        for lengthscale, variance in itertools.product(_LENGTHSCALES, _VARIANCES):
            kernel = Kernel(shape="matern52", lengthscale=lengthscale, variance=variance)
            posterior = Posterior(kernel, at, pooled, error=pooled_errors)
            band = posterior.band(grid, level=special.erf(0.5**0.5))
            evidence.append(posterior.log_marginal_likelihood + within)
            means.append(band.mean)
            variances.append((band.high - band.mean) ** 2)
    weights = special.softmax(evidence)
    mean = weights @ np.array(means)
    return mean, np.sqrt(weights @ (np.array(variances) + (np.array(means) - mean) ** 2))


def _pool(x: Floats, y: Floats, errors: Floats) -> tuple[Floats, Floats, Floats, float]:
    """Merge the points at one position, and near neighbours on long curves, to bound the cubic cost.

    The last value is the log likelihood of the scatter within the pools, up to a constant.
    """
    crowded = len(np.unique(x)) > _MOST_POSITIONS
    _, pool = np.unique(np.round(x * (_MOST_POSITIONS - 1)) if crowded else x, return_inverse=True)
    weights = errors**-2
    total = np.bincount(pool, weights)
    at, mean = np.bincount(pool, weights * x) / total, np.bincount(pool, weights * y) / total
    within = np.log(weights).sum() - np.log(total).sum() - weights @ (y - mean[pool]) ** 2
    return at, mean, np.asarray(total**-0.5), float(within / 2)
