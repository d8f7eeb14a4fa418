"""The baseline: a collapsed Gibbs sweep as the textbooks give it, compiled with numba and fast-math.

Each row is taken out by a Cholesky downdate, scored against every component by a triangular solve, and seated
by an update. Constants and determinants are kept, not recomputed, and nothing is allocated in the loop.
"""

import math

import numba
import numpy as np

from dirichlens.mixture.prior import BaseMeasure
from dirichlens.options import Prior

compiled = numba.njit(cache=True, fastmath=True, error_model="numpy")


@compiled
def _rank_one(factor, vector, sign):
    """Update (sign 1) or downdate (-1) a lower Cholesky factor, and return half its log determinant."""
    half_log_det = 0.0
    for k in range(len(vector)):
        diagonal = math.sqrt(factor[k, k] ** 2 + sign * vector[k] ** 2)
        cosine, sine = diagonal / factor[k, k], vector[k] / factor[k, k]
        factor[k, k] = diagonal
        half_log_det += math.log(diagonal)
        for i in range(k + 1, len(vector)):
            factor[i, k] = (factor[i, k] + sign * sine * vector[i]) / cosine
            vector[i] = cosine * vector[i] - sine * factor[i, k]
    return half_log_det


@compiled
def _move(x, k, sign, counts, means, factors, half_log_dets, kappa0, work):
    kappa = kappa0 + counts[k]
    for i in range(len(x)):
        work[i] = math.sqrt(kappa / (kappa + sign)) * (x[i] - means[k, i])
        means[k, i] += sign * (x[i] - means[k, i]) / (kappa + sign)
    counts[k] += sign
    half_log_dets[k] = _rank_one(factors[k], work, sign)


@compiled
def _distance(x, mean, factor, work):
    distance = 0.0
    for i in range(len(x)):
        value = x[i] - mean[i]
        for j in range(i):
            value -= factor[i, j] * work[j]
        work[i] = value / factor[i, i]
        distance += work[i] ** 2
    return distance


@compiled
def _sweep(X, labels, counts, means, factors, half_log_dets, constants, kappa0, nu0, alpha, order, uniforms):
    work, weights = np.empty(X.shape[1]), np.empty(len(counts))
    for row in order:
        x = X[row]
        _move(x, labels[row], -1, counts, means, factors, half_log_dets, kappa0, work)
        new = np.argmin(counts)  # an empty slot holds the prior
        for k in range(len(counts)):
            n = counts[k]
            weights[k] = -1e300
            if n or k == new:
                distance = _distance(x, means[k], factors[k], work) * (kappa0 + n) / (kappa0 + n + 1)
                density = constants[n] - half_log_dets[k] - (nu0 + n + 1) / 2 * math.log1p(distance)
                weights[k] = math.log(n if n else alpha) + density
        top, mass = weights.max(), 0.0
        for k in range(len(counts)):
            mass += math.exp(weights[k] - top)
            weights[k] = mass
        labels[row] = np.searchsorted(weights, uniforms[row] * mass, side="right")
        _move(x, labels[row], 1, counts, means, factors, half_log_dets, kappa0, work)


class Textbook:
    """A chain with the same prior as `dirichlens.Chain`, and alpha fixed."""

    def __init__(self, X, labels, alpha=1.0, seed=0):
        self.base = BaseMeasure.of(X, Prior(), diagonal=False)
        self.X, self.alpha, self.rng = self.base.standardise(X), alpha, np.random.default_rng(seed)
        self.labels = np.unique(labels, return_inverse=True)[1]
        slots, dims = self.labels.max() + 33, X.shape[1]
        self.counts = np.bincount(self.labels, minlength=slots)
        self.means, self.factors = np.zeros((slots, dims)), np.zeros((slots, dims, dims))
        for k in range(slots):
            rows = self.X[self.labels == k]
            kappa = self.base.kappa + len(rows)
            mean = self.means[k] = rows.sum(axis=0) / kappa
            self.factors[k] = np.linalg.cholesky(np.eye(dims) + rows.T @ rows - kappa * np.outer(mean, mean))
        self.half_log_dets = np.log(np.diagonal(self.factors, axis1=1, axis2=2)).sum(axis=1)
        self.constants = self.base.log_constants(np.arange(len(X) + 1))

    def step(self):
        """Sweep once."""
        components = self.counts, self.means, self.factors, self.half_log_dets
        randomness = self.rng.permutation(len(self.X)), self.rng.random(len(self.X))
        _sweep(
            self.X,
            self.labels,
            *components,
            self.constants,
            self.base.kappa,
            self.base.nu,
            self.alpha,
            *randomness,
        )
