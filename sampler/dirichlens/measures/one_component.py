"""The ladder's first two densities: one Gaussian and one Student's t, with shrunk covariance."""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, optimize, special

from dirichlens.arrays import Floats
from dirichlens.measures.blurring import Students
from dirichlens.mixture.learning import tuned
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.spectra import Spectra

_MOST_CORRELATED = 512
"""With more dimensions, both have diagonal covariance."""
MOST_ROWS = 50_000
"""More training rows than this would add nothing to one component."""
_ROUNDS, _FIRST_STEPS = 3, 2
_LOG_DF_RANGE = (0.0, 9.0)


class _Ellipsoid(NamedTuple):
    """A component's posterior mean, and the root of its posterior scatter S."""

    mean: Floats
    root: Floats

    @classmethod
    def of(cls, base: BaseMeasure, rows: Floats, weights: Floats) -> Self:
        mean = weights @ rows / (base.kappa + len(rows))
        factor = np.vstack([(rows - mean) * np.sqrt(weights)[:, None], np.sqrt(base.kappa) * mean])
        if base.diagonal:
            return cls(mean, np.sqrt(base.scale**2 + np.square(factor).sum(axis=0)))
        return cls(mean, np.linalg.cholesky(np.diag(base.scale**2) + factor.T @ factor))

    def distances(self, rows: Floats) -> Floats:
        """Squared, in units of S."""
        if self.root.ndim == 1:
            return np.asarray(np.square((rows - self.mean) / self.root).sum(axis=1))
        return np.asarray(
            np.square(linalg.solve_triangular(self.root, (rows - self.mean).T, lower=True)).sum(0)
        )

    def log_t(self, distances: Floats, df: float, size: float) -> Floats:
        """The log density of a t with the scale matrix `size` x S."""
        dims, diagonal = len(self.mean), self.root if self.root.ndim == 1 else np.diag(self.root)
        peak = (
            special.gammaln((df + dims) / 2) - special.gammaln(df / 2) - dims / 2 * np.log(np.pi * df * size)
        )
        return np.asarray(peak - np.log(diagonal).sum() - (df + dims) / 2 * np.log1p(distances / (df * size)))

    def best_t(self, distances: Floats) -> tuple[float, float]:
        """The `df` and `size` under which these distances are most likely."""
        unit = float(np.median(distances) or distances.mean()) / len(self.mean)

        dims = len(self.mean)

        def loss(logs: Floats) -> tuple[float, Floats]:
            df, size = np.exp(logs[0]), unit * np.exp(logs[1])
            ratios = distances / (df * size)
            by_size = ((df + dims) * (ratios / (1 + ratios)).mean() - dims) / 2
            growth = special.digamma((df + dims) / 2) - special.digamma(df / 2) - np.log1p(ratios).mean()
            return -float(self.log_t(distances, df, size).mean()), -np.array(
                [by_size + df * growth / 2, by_size]
            )

        bounds = [_LOG_DF_RANGE, (-3, 3)]
        found = optimize.minimize(loss, np.log([10.0, 1.0]), jac=True, bounds=bounds, tol=1e-6)
        return float(np.exp(found.x[0])), unit * float(np.exp(found.x[1]))


class Student(NamedTuple):
    """One t, with the scale matrix `size` x S."""

    shape: _Ellipsoid
    df: float
    size: float

    def logpdf(self, rows: Floats) -> Floats:
        return self.shape.log_t(self.shape.distances(rows), self.df, self.size)

    def as_mixture(self) -> Students:
        mean, root = self.shape
        scale = self.size * (root @ root.T if root.ndim == 2 else np.square(root))
        return Students(np.ones(1), mean[None], scale[None], np.array([self.df]))


def gaussian_and_t(train: Floats, rng: np.random.Generator) -> tuple[Student | None, Student]:
    """Fit both to standardised columns. A diagonal Gaussian adds nothing, and is None.

    The Gaussian is a single component under the learned prior, which shrinks its correlations as far as the
    rows ask. The t reweights the rows by EM, with the same shrinkage.
    """
    count, dims = train.shape
    ones, weights, gaussian = np.ones(dims), np.ones(count), None
    base = BaseMeasure(0 * ones, ones, ones, 1.0, 2.0, diagonal=dims > _MOST_CORRELATED).before_learning()
    for turn in range(_ROUNDS):
        for _ in range(1 if turn else _FIRST_STEPS):
            spectra = Spectra.of([train / base.scale], base.kappa, diagonal=base.diagonal, weights=weights)
            base = tuned(base, spectra, rng)
        shape = _Ellipsoid.of(base, train, weights)
        if not turn and not base.diagonal:
            df = count + base.extra_df + 1
            gaussian = Student(shape, df, (1 + 1 / (base.kappa + count)) / df)
        distances = shape.distances(train)
        if not base.diagonal:
            # Each row's distance from the others alone, which is what a new row's will be like.
            distances /= np.maximum(1 - weights * distances, 1e-9)
        df, size = shape.best_t(distances)
        weights = 1 / (df + distances / size)
        weights /= weights.mean()
    return gaussian, Student(shape, df, size)
