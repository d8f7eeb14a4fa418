"""Fewer points for a long trace, with its extremes kept."""

import numpy as np
from numpy.typing import NDArray


def extremes(values: NDArray[np.floating], points: int) -> NDArray[np.intp]:
    """Ordered indices of at most `points` (4 or more) values: both ends, and each stretch's extremes.

    Missing values (NaN) are left out.
    """
    present = np.flatnonzero(np.isfinite(values))
    if len(present) <= points:
        return present
    length = -(-len(present) // (points // 2 - 1))
    # Repeating the last value completes the last stretch without changing its first extremes.
    stretches = np.pad(values[present], (0, -len(present) % length), mode="edge").reshape(-1, length)
    starts = length * np.arange(len(stretches))
    kept = np.r_[0, starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1), len(present) - 1]
    return np.asarray(present[np.unique(kept)])
