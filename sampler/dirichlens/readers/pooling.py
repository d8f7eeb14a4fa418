"""Feature maps and token sequences become one row per example, or one per token."""

import math
from collections.abc import Sequence

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.options import Pool, ReadOptions
from dirichlens.tokens import EXAMPLES_TO_WEIGH, EvenSample, on_first_token


def pooled_width(shape: Sequence[int], how: Pool) -> int:
    """The number of columns that `pool` would give."""
    if len(shape) <= 2 or how == "flatten":
        return math.prod(shape[1:])
    return shape[1] if _resolve(shape, how) == "channels_first" else shape[-1]


def has_channels_first(shape: Sequence[int], how: Pool) -> bool:
    return _resolve(shape, how) == "channels_first"


def pool(where: str, values: Array, how: Pool, mask: Array | None, mask_name: str = "") -> tuple[Array, str]:
    """Reduce an array of three or more axes to a matrix, and say how. `mask` marks real tokens."""
    asked, how, shape = how, _resolve(values.shape, how), values.shape
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):  # reported later, with the row
        if how == "flatten":
            pooled, did = values.reshape(shape[0], -1), "flattened each example"
        elif how in ("first_token", "last_token"):
            if values.ndim != 3:
                raise InputError(f"{where} has shape {shape}, but {how} needs examples x tokens x units.")
            pooled, did = _one_token(values, how, mask), f"took each example's {how.replace('_', ' ')}"
            did += "" if mask is None else f" of those that {mask_name} marks" if mask_name else ""
        elif how == "channels_first":
            pooled = values.mean(tuple(range(2, values.ndim)), np.float64)
            did = "took the second axis as the channels and averaged over space"
        elif mask is not None:
            pooled = values.mean(1, np.float64, where=(mask != 0)[:, :, None])
            did = "averaged over " + (f"the tokens that {mask_name} marks" if mask_name else "tokens")
        else:
            pooled = values.mean(tuple(range(1, values.ndim - 1)), np.float64)
            between = "tokens" if values.ndim == 3 else "space"
            did = f"took the last axis as the units and averaged over {between}"
    did = did.replace("averaged over", "made rows of") if asked == "tokens" else did
    notice = f"The array is {' x '.join(map(str, shape))}: {did}. Set pool to change that."
    return pooled.astype(np.result_type(values.dtype, np.float32), copy=False), notice


def _resolve(shape: Sequence[int], how: Pool) -> Pool:
    if how not in ("auto", "tokens"):
        return how
    if len(shape) == 3:
        return "channels_first" if shape[2] == 1 else "channels_last"
    # Maps are nearly always square, so the two equal axes are height and width.
    return "channels_last" if shape[-3] == shape[-2] != shape[-1] else "channels_first"


def _one_token(values: Array, how: Pool, mask: Array | None) -> Array:
    real = np.ones(values.shape[:2], bool) if mask is None else mask != 0
    chosen = real.argmax(1) if how == "first_token" else values.shape[1] - 1 - real[:, ::-1].argmax(1)
    return np.asarray(values[np.arange(len(values)), chosen])


class Tokens:
    """The tokens or patches of an array with three or more axes, read only as far as they are asked for."""

    def __init__(self, values: Array, mask: Array | None, options: ReadOptions) -> None:
        first = _resolve(values.shape, options.pool) == "channels_first"
        self._values, self._options = np.moveaxis(values, 1, -1) if first else values, options
        self._places = self._values.shape[1:-1]
        self._real = np.ones((len(values), math.prod(self._places)), bool) if mask is None else mask != 0
        self._in_sequence = values.ndim == 3 and not first
        self._skips = options.skip_first_token and self._in_sequence

    @classmethod
    def of(cls, values: Array, mask: Array | None, options: ReadOptions) -> "Tokens | None":
        """None where the pooling takes no heed of them."""
        several = values.ndim > 2 and _resolve(values.shape, options.pool).startswith("channels")
        return cls(values, mask, options) if several else None

    @property
    def lengths(self) -> Array | None:
        return self._real.sum(1) if self._in_sequence else None

    def averaged(self, mask: Array | None) -> Array | None:
        """The mask for a mean. An example with a single token keeps it."""
        if not self._skips:
            return mask
        return np.asarray(self._real & ((self._real.cumsum(1) > 1) | (self._real.sum(1, keepdims=True) == 1)))

    def _listed(self, real: Array) -> tuple[Array, Array, Array]:
        """Each token's example, its place in the array, and its position among the real tokens."""
        example, place = real.nonzero()
        return example, place, real.cumsum(1)[real] - 1

    def _rows(self, example: Array, place: Array) -> Array:
        return np.asarray(self._values[example, *np.unravel_index(place, self._places)])

    @property
    def notices(self) -> list[str]:
        if self._skips or not self._in_sequence:
            return ["Left out each example's first token."] * self._skips
        example, place, position = self._listed(self._real[:EXAMPLES_TO_WEIGH])
        return on_first_token(self._rows(example, place), position) if len(example) else []

    def sample(self, kept: Array) -> tuple[Array, Array, Array, list[str]]:
        """Rows from the examples that are `kept`, with each one's example and position, and notices."""
        example, place, position = self._listed(self._real & kept[:, None])
        chosen, sample = np.flatnonzero(position >= self._skips), EvenSample(self._options.max_token_rows)
        chosen = chosen[sample.offer(example[chosen], position[chosen])]
        return self._rows(example[chosen], place[chosen]), example[chosen], position[chosen], sample.notices
