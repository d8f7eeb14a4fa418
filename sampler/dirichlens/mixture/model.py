"""The data as the sampler holds them: standardised, padded, and with similar rows side by side."""

import numpy as np
from scipy import special

from dirichlens.arrays import Floats, Indices
from dirichlens.mixture.kernels.bisection import arrange
from dirichlens.mixture.kernels.state import ROW, SIZE, Data, aligned, padded
from dirichlens.mixture.prior import BaseMeasure

_RUN = 32


class Model:
    """What the chains on one matrix have in common. Nothing in it changes once it is made."""

    def __init__(self, values: Floats, base: BaseMeasure) -> None:
        self.base = base
        self.rows, self.dims = values.shape
        points = aligned((self.rows, padded(self.dims)), np.float64)
        points[:, : self.dims] = base.standardise(values)
        self.metric = np.zeros(points.shape[1])
        """Column weights that give distances in the user's own units, where clusters usually are rounder."""
        self.metric[: self.dims] = np.square(base.scale / base.scale.max())
        self.order = np.arange(self.rows, dtype=np.int64)
        """The user's row at each of the sampler's positions."""
        arrange(points, self.metric, self.order, np.empty_like(self.order), np.empty((3, points.shape[1])), 8)
        points[:] = points[self.order]
        self.data = Data(
            points, *self._constants(points), self.dims, float(base.kappa), float(base.nu), base.diagonal
        )

    def _constants(self, points: Floats) -> tuple[np.ndarray, np.ndarray]:
        base, counts = self.base, np.arange(self.rows + 1)
        sizes = np.zeros(len(counts), SIZE)
        sizes["constant"] = base.log_constants(counts)
        sizes["log"][1:] = np.log(counts[1:])
        sizes["evidence"][1:] = np.cumsum(sizes["constant"][:-1]) + special.gammaln(counts[1:])

        squares = np.einsum("ij,ij->i", points, points)
        shrink = base.kappa / (base.kappa + 1)
        growth = np.log1p(shrink * points**2).sum(axis=1) if base.diagonal else np.log1p(shrink * squares)
        rows = np.zeros(self.rows, ROW)
        rows["norm"] = np.sqrt(squares)
        rows["alone"] = sizes["constant"][0] - (base.nu + 1) / 2 * growth
        return rows, sizes

    def visiting_order(self, rng: np.random.Generator) -> Indices:
        """Every row once: runs of neighbours, cut at a random offset and shuffled.

        Neighbours have the same few rivals, which is what makes screening by blocks pay. The order depends on
        the data and never on the partition, so the sweep stays exact.
        """
        whole = self.rows // _RUN
        starts = np.append(rng.permutation(whole), whole) * _RUN + rng.integers(self.rows)
        order: Indices = (starts[:, None] + np.arange(_RUN)).ravel()[: self.rows] % self.rows
        return order

    def to_user_order(self, labels: Indices) -> Indices:
        """Indices by the user's rows, from labels by the sampler's positions."""
        result = np.empty_like(labels)
        result[self.order] = labels
        return result
