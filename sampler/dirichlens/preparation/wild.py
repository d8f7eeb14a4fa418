"""Rows so far from all others that they alone would set the columns' variances, and so the figure."""

import numpy as np

from dirichlens.arrays import Array, Floats, Indices
from dirichlens.preparation.checks import row_chunks, take_columns

GAP = 4
"""How many times as far from the middle wild rows are than the farthest ordinary one."""
_FEWEST_ROWS, _MOST_SHARE, _MOST = 20, 0.02, 20


def wild_rows(matrix: Array, sample: Array, columns: Array, *, own_units: bool) -> Indices:
    """Judged in `columns`: each by its spread or, with `own_units`, as principal axes would weigh them."""
    if len(matrix) < _FEWEST_ROWS:
        return np.empty(0, np.int64)
    count = sample.shape[1]
    middle = sample[columns, (count - 1) // 2 : count // 2 + 1].mean(axis=1, dtype=np.float64)
    units = None
    if not own_units:
        reach = np.quantile(np.abs(sample[columns] - middle[:, None]), 0.97, axis=1, method="lower")
        units = np.where(reach > 0, reach, np.inf)
    distances = np.empty(len(matrix))
    with np.errstate(over="ignore"):
        for rows in row_chunks(matrix):
            offsets = take_columns(matrix[rows], columns) - middle
            offsets = offsets if units is None else offsets / units
            distances[rows] = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    farthest = np.argsort(-distances, kind="stable")[: int(np.clip(_MOST_SHARE * len(matrix), 1, _MOST)) + 1]
    beyond, within = distances[farthest[:-1]], distances[farthest[1:]]
    gaps = np.flatnonzero((beyond > GAP * within) & (within > 0))
    return np.sort(farthest[: gaps.max(initial=-1) + 1])


def nearest(values: Floats, rows: Array, among: Array) -> Indices:
    """For each of `rows`, the closest one `among` the others."""
    others = values[among]
    others /= (spread := others.std(axis=0))
    return np.asarray(
        among[np.argmin(np.square(others).sum(axis=1) - 2 * values[rows] / spread @ others.T, axis=1)]
    )
