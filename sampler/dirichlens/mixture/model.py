"""The data as the sampler holds them: standardised, padded, and with similar rows side by side."""

from copy import copy
from typing import Self

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats, Indices
from dirichlens.mixture.kernels.bisection import arrange
from dirichlens.mixture.kernels.state import ROW, SIZE, Data, aligned, padded
from dirichlens.mixture.prior import BaseMeasure

_RUN = 32
_STANDARDISED_AT_ONCE = 1024


class Model:
    """A matrix under one prior. Nothing in it changes once it is made, so chains can share it.

    `stand_ins` names, for each of the user's rows, the row that is sampled in its place: itself, by default.
    """

    def __init__(self, values: Floats, base: BaseMeasure, stand_ins: Array | None = None) -> None:
        sampled = np.arange(len(values)) if stand_ins is None else np.unique(stand_ins)
        self.values, self.rows, self.dims = values, len(sampled), values.shape[1]
        self.order: Indices = sampled.astype(np.int64)
        """The user's row at each of the sampler's positions."""
        self._adopt(base)
        places, points = np.arange(self.rows, dtype=np.int64), self.data.values
        arrange(points, self.metric, places, np.empty_like(places), np.empty((3, points.shape[1])), 8)
        self.order, points[:], self.data.rows[:] = self.order[places], points[places], self.data.rows[places]
        positions = np.empty(len(values), np.int64)
        positions[self.order] = np.arange(self.rows)
        self.squares: Floats = np.einsum(
            "ij,ij,j->i", *[points[:, : self.dims]] * 2, (base.scale / base.spread) ** 2
        )
        """Each row's squared distance from the mean, in standard deviations."""
        self._positions = positions if stand_ins is None else positions[stand_ins]

    def under(self, base: BaseMeasure) -> Self:
        """The same rows, in the same order, under another prior."""
        if base is self.base and hasattr(self, "data"):
            return self
        model = copy(self)
        model._adopt(base)
        return model

    def without_data(self) -> Self:
        """All that `under` needs."""
        model = copy(self)
        del model.data
        return model

    def _adopt(self, base: BaseMeasure) -> None:
        self.base, points = base, self.points(self.values, self.order, base)
        self.metric = np.zeros(points.shape[1])
        """Column weights that give distances in the user's own units, where clusters usually are rounder."""
        self.metric[: self.dims] = np.square(base.scale / base.scale.max())
        self.data = Data(
            points, *self._constants(points), self.dims, float(base.kappa), float(base.nu), base.diagonal
        )

    @staticmethod
    def points(values: Floats, rows: Array, base: BaseMeasure) -> Floats:
        """Some rows as kernels take them."""
        points = aligned((len(rows), padded(values.shape[1])), np.float64)
        for start in range(0, len(rows), _STANDARDISED_AT_ONCE):
            part = slice(start, start + _STANDARDISED_AT_ONCE)
            points[part, : values.shape[1]] = base.standardise(values[rows[part]])
        return points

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
        """Labels by the user's rows, from labels by the sampler's positions."""
        return labels[self._positions]
