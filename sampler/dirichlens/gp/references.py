"""The linear measures that the Gaussian-process ones are shown beside."""

import numpy as np

from dirichlens.arrays import Floats


def participation_ratio(weights: Floats) -> float:
    """Over how many entries `weights` is spread: k if k are equal and the rest are zero."""
    return float(weights.sum() ** 2 / np.square(weights).sum()) if weights.any() else 0.0


def pca_participation_ratio(centred: Floats) -> float:
    """The participation ratio of the variances along the principal axes."""
    return float(np.square(centred).sum() ** 2 / _alignment(centred, centred))


def linear_cka(first: Floats, second: Floats) -> float:
    """Linear centred kernel alignment of two centred matrices with the same rows."""
    return float(_alignment(first, second) / np.sqrt(_alignment(first, first) * _alignment(second, second)))


def _alignment(first: Floats, second: Floats) -> float:
    """The inner product of the two Gram matrices, by way of the columns where that is cheaper."""
    if first.shape[1] * second.shape[1] < len(first) ** 2:
        return float(np.square(first.T @ second).sum())
    return float(((first @ first.T) * (second @ second.T)).sum())
