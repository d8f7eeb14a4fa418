"""Values that rows share exactly: copies, nearly dead columns, and coarse rounding."""

from typing import NamedTuple, Self

import numpy as np

from dirichlens.arrays import Array, Floats, Indices
from dirichlens.preparation.checks import row_chunks

GRID_RESOLUTION = 0.4
"""The noise that a rounded column gets, as a share of its step: the least that leaves no ripple."""
_SAMPLE = 1024
_COARSEST_STEP = 1.5
"""In spreads. Values that lie farther apart, as those of a flag do, are clusters."""
_FREQUENT_ROW, _NEARLY_DEAD = 0.05, 0.01


def sorted_sample(matrix: Array) -> Array:
    """Columns x enough of their values to judge them by. Rows are drawn: a stride could follow a pattern."""
    chosen = np.random.default_rng(0).permutation(len(matrix))[:_SAMPLE]
    sample = np.empty((matrix.shape[1], len(chosen)), np.promote_types(matrix.dtype, np.float32))
    # A few rows at a time are transposed within the cache.
    for start in range(0, len(chosen), 32):
        sample[:, start : start + 32] = matrix[chosen[start : start + 32]].T
    sample.sort()
    return sample


class Ties(NamedTuple):
    """Of each column, in a sample of `rows`."""

    rows: int
    pairs: Array
    """The pairs of rows with equal values."""
    commonest: Array
    """The rows that hold its commonest value."""
    distinct: Array
    step: Floats
    """The median gap between its distinct values, or 0 where none repeats."""

    @classmethod
    def of(cls, sample: Array) -> Self:
        """From a `sorted_sample`."""
        columns, rows = sample.shape
        pairs, commonest, distinct = (np.full(columns, untied) for untied in (0, 1, rows))
        step, tied = np.zeros(columns), (sample[:, 1:] == sample[:, :-1]).any(axis=1)
        gaps, places = np.diff(sample[tied]), np.arange(1, rows, dtype=np.int16)
        equal_before = places - np.maximum.accumulate(places * (gaps > 0), axis=1)
        pairs[tied], commonest[tied] = equal_before.sum(axis=1), equal_before.max(axis=1) + 1
        distinct[tied] = np.count_nonzero(gaps, axis=1) + 1
        step[tied] = np.sort(gaps)[np.arange(len(gaps)), -np.maximum(distinct[tied] // 2, 1)]
        return cls(rows, pairs, commonest, distinct, step)

    def rounding(self, spread: Floats) -> Floats:
        """The noise that hides each column's grid, or 0 where it has none."""
        repeats = self.distinct - 1 <= 0.8 * (self.rows - self.commonest)
        return np.asarray(GRID_RESOLUTION * self.step * (repeats & (self.step <= _COARSEST_STEP * spread)))


def first_equal_rows(matrix: Array) -> Indices:
    """For each row, the first that equals it."""
    # Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
    bits = (np.add(matrix[rows], 0.0, order="C").view(f"u{matrix.itemsize}") for rows in row_chunks(matrix))
    sums = np.concatenate([each.sum(axis=1, dtype=np.uint64) for each in bits])
    _, codes, counts = np.unique(sums, return_inverse=True, return_counts=True)
    first, seen = np.arange(len(matrix)), dict[int, int]()
    for row in np.flatnonzero(counts[codes] > 1).tolist():
        first[row] = seen.setdefault(hash((matrix[row] + 0.0).tobytes()), row)
    return first


def originals(matrix: Array, first: Indices) -> Indices:
    """For each row, the first of which it is a copy. `first` is the first that equals it.

    Rows that are equal because their columns hold few values are no copies. Nor are those of a value that is
    so frequent that it is part of the distribution, such as a row of zeros. A single pair is harmless.
    """
    own, counts = np.arange(len(matrix)), np.bincount(first)
    frequent = counts > max(4, _FREQUENT_ROW * len(matrix))
    copied = counts[~frequent]
    if (pairs := copied @ (copied - 1) / 2) < 2 or np.count_nonzero(counts) < 2:
        return own
    ties = Ties.of(sorted_sample(matrix[~frequent[first]]))
    chance = np.prod(ties.pairs / (ties.rows * (ties.rows - 1) / 2)) if len(copied[copied > 0]) > 1 else 0
    by_chance = chance * copied.sum() ** 2 / 2 >= pairs / 20
    return own if by_chance else np.where(frequent[first], own, first)


def nearly_dead(matrix: Array, sample: Array) -> Array:
    """Whether nearly all rows, but not all, hold one value in each column. A sparse code has none."""
    usual = sample[:, (sample.shape[1] - 1) // 2].copy()
    others = sum((matrix[rows] != usual).sum(axis=0) for rows in row_chunks(matrix))
    varying = np.asarray(others > 0)
    dead = varying & (others <= max(_NEARLY_DEAD * len(matrix), len(matrix) >= 20))
    if 2 * dead.sum() > varying.sum():
        touched = (matrix[:, dead] != usual[dead]).any(axis=1).mean()
        dead &= touched < 0.5 and dead.sum() < varying.sum()
    return np.asarray(dead)
