"""How much each unit weighs when the principal axes are found, and when the layer is blurred."""

import numpy as np

from dirichlens.arrays import Array, Floats, Indices
from dirichlens.options import Scale

_FEW, _FEW_SHARE, _MOST_SHARE = 8, 1 / 32, 1 / 4
_TIMES = 4.0
"""How far a dominant unit's spread lies above the others' typical one, at least."""
_KEPT = (1.5, 3.5)
"""Bounds on the spread that it is left with, in the same terms."""


def dominant(spread: Floats) -> Indices:
    """The few units that hold most of the variance, each far larger than the rest. Usually there are none."""
    order = np.argsort(-spread, kind="stable")
    variances = np.square(spread[order] / spread.max())
    left = variances[::-1].cumsum()[::-1]
    few, found = int(min(max(_FEW, _FEW_SHARE * len(spread)), _MOST_SHARE * len(spread))), 0
    for count in range(1, len(spread) // 2 + 1):
        stands_out = variances[count - 1] > _TIMES**2 * left[count] / (len(spread) - count)
        # Once some are scaled down, those that hold much of what is left go with them.
        if stands_out and left[count] < (0.875 if found else 0.5) * left[found]:
            found = count
    return np.sort(order[: found if found <= few else 0])


def weights_for(spread: Floats, rows: int, scale: Scale) -> Floats:
    """What each unit is multiplied by."""
    if scale == "units":
        return 1 / spread
    weights = np.ones(len(spread))
    if scale == "auto" and len(large := dominant(spread)):
        others = np.delete(spread, large)
        # It must stay above the axes that chance gives the others, or its own structure would be lost.
        kept = np.clip(1 + 2 * np.sqrt(len(spread) / rows), *_KEPT)
        weights[large] = (
            kept * np.sqrt(np.square(others / others.max()).mean()) * others.max() / spread[large]
        )
    return weights


def unit_length(rows: Array) -> Array:
    """A row of zeros stays as it is."""
    rows = rows.astype(np.promote_types(rows.dtype, np.float32))
    tiny = np.finfo(rows.dtype).tiny
    rows /= np.maximum(np.abs(rows).max(axis=1, keepdims=True), tiny)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), tiny)
    return rows
