"""Components as the identity plus low rank, which is all that learning the prior needs of their rows.

In units where m0 = 0 and S0 = I, a component's S is I + F'F, where F has a row for each of its rows. Most
components of a small layer have fewer rows than dimensions, so the small matrix F F' gives the eigenvalues.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from dirichlens.arrays import Floats, Indices

_RANK_STEP = 8


class Batch(NamedTuple):
    """Components of about one rank, which are decomposed together."""

    members: Indices
    loadings: Floats
    """Members x rank x dimensions: each eigenvector of F'F, times the root of its eigenvalue."""


class Spectra(NamedTuple):
    counts: Floats
    means: Floats
    """The posterior means."""
    growths: Floats
    """Components x dimensions: the eigenvalues of F'F, then zeros. With diagonal covariance, its diagonal."""
    batches: Sequence[Batch]
    """Empty with diagonal covariance."""

    @classmethod
    def of(
        cls, groups: Iterable[Floats], kappa: float, *, diagonal: bool, weights: Floats | None = None
    ) -> Self:
        """From each component's rows. `weights`, for the rows of a single one, scale their precisions."""
        counts, means, diagonals = [], [], []
        by_rank: dict[int, dict[int, Floats]] = defaultdict(dict)
        for number, rows in enumerate(groups):
            count, dims = rows.shape
            mean = (rows.sum(axis=0) if weights is None else weights @ rows) / (kappa + count)
            factor = np.empty((count + 1, dims))
            factor[0], factor[1:] = np.sqrt(kappa) * mean, rows - mean
            if weights is not None:
                factor[1:] *= np.sqrt(weights)[:, None]
            counts.append(count)
            means.append(mean)
            if diagonal:
                diagonals.append(np.einsum("ij,ij->j", factor, factor))
            else:
                rank = min(-(-len(factor) // _RANK_STEP) * _RANK_STEP, dims)
                by_rank[rank][number] = factor if rank < dims else factor.T @ factor
        growths, batches = np.array(diagonals) if diagonal else np.zeros(np.shape(means)), []
        for rank, factors in by_rank.items():
            members = np.array(list(factors))
            growths[members, :rank], loadings = _decomposed(list(factors.values()), rank)
            batches.append(Batch(members, loadings))
        return cls(np.array(counts, np.float64), np.array(means), growths, batches)

    def explained(self, size: float) -> Floats:
        """The diagonals of I - size inv(size I + F'F), without the cancellation."""
        if not self.batches:
            return self.growths / (size + self.growths)
        result = np.empty_like(self.growths)
        for members, loadings in self.batches:
            shares = 1 / (size + self.growths[members, None, : loadings.shape[1]])
            result[members] = (shares @ np.square(loadings))[:, 0]
        return result

    def whitened(self, size: float, vectors: Floats) -> Floats:
        """Each component's matrix of `vectors`, times the symmetric root of inv(size I + F'F).

        The symmetric root, so that no draw depends on which eigenvectors a machine happens to choose.
        """
        if not self.batches:
            return np.asarray(vectors / np.sqrt(size + self.growths)[:, :, None])
        result = np.empty_like(vectors)
        for members, loadings in self.batches:
            values, own = size + self.growths[members, : loadings.shape[1], None], vectors[members]
            result[members] = own - loadings.mT @ (loadings @ own / (values + np.sqrt(size * values)))
        return np.asarray(result / np.sqrt(size))


def _decomposed(factors: Sequence[Floats], rank: int) -> tuple[Floats, Floats]:
    """Their growths and loadings. At full rank, each is F'F itself."""
    dims = factors[0].shape[1]
    if rank == dims:
        values, vectors = np.linalg.eigh(np.array(factors))
        values = values.clip(0)
        return values, vectors.mT * np.sqrt(values)[:, :, None]
    stacked = np.zeros((len(factors), rank, dims))
    for padded, factor in zip(stacked, factors, strict=True):
        padded[: len(factor)] = factor
    values, vectors = np.linalg.eigh(stacked @ stacked.mT)
    return values.clip(0), vectors.mT @ stacked
