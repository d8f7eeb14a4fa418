"""What a projection throws away, as one Gaussian, so that a row far off the kept axes counts as strange."""

from dataclasses import replace
from typing import Any

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.blas import one_thread
from dirichlens.preparation.checks import row_chunks
from dirichlens.preparation.projection import Projection, as_rows

_MOST_ROWS, _MOST_AXES = 4000, 128
_FINEST = 1e-3
"""No direction's spread is taken to be below this share of the columns' own, not even a dead unit's."""


def _remainder(projection: Projection, rows: Array) -> Floats:
    return np.asarray(rows - projection.restore(projection.apply(rows)))


def with_remainder(projection: Projection, matrix: Array, rows: Array) -> Projection:
    """Learn it from those `rows`. Half give its axes, and half its spreads, as new rows would."""
    if not (spare := projection.columns - projection.dims):
        return projection
    from sklearn.utils.extmath import randomized_svd

    sample = matrix[np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]]
    unit = float(np.sqrt(projection.apply(sample).var(axis=0).sum() / projection.columns)) or 1.0
    with one_thread():
        parts = [
            (_remainder(projection, sample[part]) / unit).astype(np.float32) for part in row_chunks(sample)
        ]
        first, second = np.array_split(np.concatenate(parts), 2)
        count = min(_MOST_AXES, spare, max(1, len(first) // 2))
        axes = randomized_svd(first, count, n_iter=2, random_state=0)[2].T
        along = second @ axes
        others = np.square(second - along @ axes.T).sum(axis=1).mean() / max(spare - count, 1)
    spreads = np.sqrt(np.r_[np.square(along).mean(axis=0), others] + _FINEST**2, dtype=np.float64)
    return replace(projection, remainder_axes=np.ascontiguousarray(axes), remainder_spreads=unit * spreads)


def novelty(inside: Floats, projection: Projection, rows: Any, modelled: Floats) -> Floats:
    """The mean of two squared Mahalanobis distances, each per dimension: that `inside`, and the remainder's.

    A fit that was stored without a remainder takes the least spread among its `modelled` rows, which no
    discarded principal axis exceeds.
    """
    if not (spare := projection.columns - projection.dims):
        return inside
    matrix, axes, spreads = (
        as_rows(rows, projection.columns),
        projection.remainder_axes,
        projection.remainder_spreads,
    )
    if axes is None or spreads is None:
        axes, spreads = np.empty((projection.columns, 0)), modelled.std(axis=0).min(keepdims=True)
    result = np.empty(len(matrix))
    for part in row_chunks(matrix):
        remainder = _remainder(projection, matrix[part])
        along = remainder @ axes
        others = (remainder - along @ axes.T) / spreads[-1]
        result[part] = np.square(along / spreads[:-1]).sum(axis=1) + np.square(others).sum(axis=1)
    return (inside + result / spare) / 2
