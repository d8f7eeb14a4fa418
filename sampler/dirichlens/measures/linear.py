"""Measures of second moments: over how many axes a layer is spread, and how alike two layers are."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import blas

from dirichlens.arrays import Array, Floats
from dirichlens.preparation.checks import row_chunks


def column_chunks(matrix: Array, rows: Array) -> list[slice]:
    """Slices of columns small enough that a float64 copy of those rows costs little memory."""
    return list(row_chunks(np.broadcast_to(0, (matrix.shape[1], len(rows)))))


def centred_columns(matrix: Array, rows: Array) -> Iterator[Floats]:
    """Those rows, centred and a few columns at a time, in a unit that keeps their squares in range."""
    origin, parts = matrix[rows[0]].astype(np.float64), column_chunks(matrix, rows)
    unit = max(np.abs(matrix[rows, part] - origin[part]).max() for part in parts) or 1.0
    for part in parts:
        columns = (matrix[rows, part] - origin[part]) / unit
        columns -= columns.mean(axis=0)
        yield columns


def centred_gram(matrix: Array, rows: Array) -> Floats:
    """Those rows' inner products, once they are centred."""
    gram = np.zeros((len(rows), len(rows)), order="F")
    for columns in centred_columns(matrix, rows):
        # Added in place, since a second matrix of this size costs more than the product.
        gram = blas.dgemm(1, columns.T, columns.T, 1, gram, trans_a=True, overwrite_c=True)
    return np.asarray(gram.T)


def participation_ratio(weights: Floats) -> float:
    """Over how many entries `weights` is spread: k if k are equal and the rest are zero."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if weights.any() else 0.0


def pca_participation_ratio(centred: Floats) -> float:
    """The participation ratio of the variances along the principal axes."""
    return float(np.square(centred).sum() ** 2 / _alignment(centred, centred))


def linear_cka(first: Floats, second: Floats) -> float:
    """Linear centred kernel alignment of two centred matrices with the same rows."""
    return float(_alignment(first, second) / np.sqrt(_alignment(first, first) * _alignment(second, second)))


def debiased_cka(first: Floats, second: Floats) -> float:
    """`linear_cka` from the unbiased HSIC (Song et al. 2012), which gives 0 for unrelated matrices."""
    n = len(first)

    def hsic(a: Floats, b: Floats) -> float:
        own, other = np.square(a).sum(axis=1), np.square(b).sum(axis=1)
        return float(
            _alignment(a, b) - n / (n - 2) * own @ other + own.sum() * other.sum() / (n - 1) / (n - 2)
        )

    scale = hsic(first, first) * hsic(second, second)
    return float(hsic(first, second) / np.sqrt(scale)) if scale > 0 else 0.0


def _alignment(first: Floats, second: Floats) -> float:
    """The inner product of the two Gram matrices, by way of the columns where that is cheaper."""
    if first.shape[1] * second.shape[1] < len(first) ** 2:
        return float(np.square(first.T @ second).sum())
    return float(((first @ first.T) * (second @ second.T)).sum())
