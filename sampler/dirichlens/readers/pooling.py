"""Feature maps and token sequences become one row per example."""

import math
from collections.abc import Sequence

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.options import Pool


def pooled_width(shape: Sequence[int], how: Pool) -> int:
    """The number of columns that `pool` would give."""
    if len(shape) <= 2 or how == "flatten":
        return math.prod(shape[1:])
    return shape[1] if _resolve(shape, how) == "channels_first" else shape[-1]


def uses_mask(shape: Sequence[int], how: Pool) -> bool:
    return _resolve(shape, how) not in ("flatten", "channels_first")


def pool(where: str, values: Array, how: Pool, mask: Array | None, mask_name: str = "") -> tuple[Array, str]:
    """Reduce an array of three or more axes to a matrix, and say how. `mask` marks real tokens."""
    how, shape = _resolve(values.shape, how), values.shape
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):  # reported later, with the row
        if how == "flatten":
            pooled, did = values.reshape(shape[0], -1), "flattened each example"
        elif how in ("first_token", "last_token"):
            if values.ndim != 3:
                raise InputError(f"{where} has shape {shape}, but {how} needs examples x tokens x units.")
            pooled, did = _one_token(values, how, mask), f"took each example's {how.replace('_', ' ')}"
            did += "" if mask is None else f" of those that {mask_name} marks"
        elif how == "channels_first":
            pooled = values.mean(tuple(range(2, values.ndim)), np.float64)
            did = "took the second axis as the channels and averaged over space"
        elif mask is not None:
            pooled = values.mean(1, np.float64, where=(mask != 0)[:, :, None])
            did = f"averaged over the tokens that {mask_name} marks"
        else:
            pooled = values.mean(tuple(range(1, values.ndim - 1)), np.float64)
            between = "tokens" if values.ndim == 3 else "space"
            did = f"took the last axis as the units and averaged over {between}"
    notice = f"The array is {' x '.join(map(str, shape))}: {did}. Set pool to change that."
    return pooled.astype(np.result_type(values.dtype, np.float32), copy=False), notice


def _resolve(shape: Sequence[int], how: Pool) -> Pool:
    if how != "auto":
        return how
    if len(shape) == 3:
        return "channels_first" if shape[2] == 1 else "channels_last"
    # Maps are nearly always square, so the two equal axes are height and width.
    return "channels_last" if shape[-3] == shape[-2] != shape[-1] else "channels_first"


def _one_token(values: Array, how: Pool, mask: Array | None) -> Array:
    real = np.ones(values.shape[:2], bool) if mask is None else mask != 0
    chosen = real.argmax(1) if how == "first_token" else values.shape[1] - 1 - real[:, ::-1].argmax(1)
    return np.asarray(values[np.arange(len(values)), chosen])
