"""Which axis of an array holds its tokens, and which of those are padding."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers import names
from dirichlens.readers.columns import is_discrete
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.pooling import Tokens, has_channels_first, pool
from dirichlens.readers.source import Entry, listing

_ATTENTION, _PADDING = {"attention", "attn"}, {"pad", "padding"}
_MASK_WORDS = {"mask", "masks", "input", "token"} | _ATTENTION
_HEADS = re.compile(r"hook_(rot_)?[qkvz]$")
_NO_PADDING = "set padding to none if there is no padding to leave out"


class Padding(NamedTuple):
    real: Array
    """Examples x tokens."""
    name: str
    """Of the array that tells, or else empty."""


def is_mask(entry: Entry) -> bool:
    if re.search(r"(attention|attn)_masks?$", entry.name):
        return True
    values = entry.values
    plain = names.sounds_like_mask(entry.name) and values.ndim == 2 and values.dtype.kind in "iubf"
    return plain and bool(np.isin(values, (0, 1)).all())


def reduce_axes(layer: Entry, beside: Sequence[Entry], options: ReadOptions) -> tuple[Tokens | None, str]:
    """Pool an array of three or more axes. Return its tokens, and the name of what marked their padding."""
    padding, options = arrange_tokens(layer, beside, options)
    real, name = padding or (None, "")
    tokens = Tokens.of(layer.values, real, options)
    layer.lengths = tokens.lengths if tokens else None
    real = tokens.averaged(real) if tokens else real
    layer.values, notice = pool(layer.where, layer.values, options.pool, real, name)
    layer.notices += [notice, *(tokens.notices if tokens else ())]
    # Padding need never be written.
    layer.real, layer.has_holes = None, False
    return tokens, name


def arrange_tokens(
    layer: Entry, beside: Sequence[Entry], options: ReadOptions
) -> tuple[Padding | None, ReadOptions]:
    """Make an array of tokens examples x tokens x units. Return its padding, and how to pool it now."""
    beside = [each for each in beside if not names.of_another_split(each.name, layer.name)]
    stored, swapped = (
        layer.values,
        layer.values.ndim == 3 and has_channels_first(layer.values.shape, options.pool),
    )
    if options.pool == "flatten" or (options.pool == "channels_first" and not swapped):
        return None, options
    if swapped:
        layer.values = stored.swapaxes(1, 2)
    padding = None
    if options.padding != "none":
        padding = _by_mask(layer, beside, options) or _without_mask(layer, beside, options)
    if layer.real is not None and not swapped:
        padding = Padding(padding.real & layer.real, padding.name) if padding else Padding(layer.real, "")
    if swapped and padding is None:
        layer.values = stored
    elif swapped and options.pool == "channels_first":
        options = options.model_copy(update={"pool": "channels_last"})
    return padding, options


def _by_mask(layer: Entry, beside: Sequence[Entry], options: ReadOptions) -> Padding | None:
    shape = layer.values.shape
    masks = [
        each for each in beside if is_mask(each) and each.values.ndim == 2 and _marks_tokens(each, layer)
    ]
    # Square maps are no tokens, whatever mask there is for the texts beside them.
    later = [2] if len(shape) == 3 else [] if shape[-1] == shape[-2] else list(range(2, len(shape) - 1))
    for examples, tokens in [(0, 1), (1, 0), *((first, second) for first in (0, 1) for second in later)]:
        fitting = [mask for mask in masks if mask.values.shape == (shape[examples], shape[tokens])]
        if (mask := _nearest(fitting, layer, "masks")) is None:
            continue
        if tokens == len(shape) - 1 or (examples, tokens) >= (1, 2):
            last = "Set pool to channels_first if its last axis holds the tokens"
            raise InputError(
                f"{layer.where} has shape {shape}, and {mask.name!r} has {mask.values.shape}. "
                f"{last if len(shape) == 3 else 'Save each layer as examples x tokens x units'}, "
                f"or {_NO_PADDING}."
            )
        _move_axes(layer, examples, tokens)
        return Padding(_real_in(mask, options), mask.name)
    return None


def _marks_tokens(mask: Entry, layer: Entry) -> bool:
    """As a mask of special tokens, or of those that count in the loss, does not."""
    words = names.words_of(names.last_part(mask.name))
    return bool(words & (_ATTENTION | _PADDING)) or words <= _MASK_WORDS | names.words_of(layer.name)


def _real_in(mask: Entry, options: ReadOptions) -> Array:
    marked = np.asarray(mask.values != 0)
    if mask.values.min(initial=0) < 0:
        return ~marked  # It is added to the attention's scores.
    if not names.words_of(names.last_part(mask.name)) & _PADDING:
        return marked
    # Libraries differ on what 1 means in a padding mask, but no example is all padding.
    readings = [real for real in (marked, ~marked) if real.any(1).all()]
    if options.padding != "auto":
        readings = [real for real in readings if real[:, 0 if options.padding == "right" else -1].all()]
    if len(readings) != 1:
        raise InputError(
            f"{mask.where} may mark the padding or the real tokens. Set padding to left or right, to say "
            f"where it is, or {_NO_PADDING}."
        )
    return readings[0]


def _without_mask(layer: Entry, beside: Sequence[Entry], options: ReadOptions) -> Padding | None:
    """From the examples' lengths, from tokens that are all zeros, or from the ids of the tokens."""
    columns = [Entry(name, name, values) for name, values in layer.side_columns.items()]
    integers = [each for each in (*beside, *columns) if each.values.dtype.kind in "iu" and each.values.size]
    counts = [each for each in (*beside, *columns) if names.sounds_like_lengths(each.name)]
    counts = [each for each in counts if each.values.ndim == 1 and each.values.dtype.kind in "iuf"]
    counts = [each for each in counts if each.values.size and is_discrete(each.values)]
    shape = layer.values.shape
    lengths = _nearest([each for each in counts if len(each.values) == shape[0]], layer, "lengths")
    fitting = [each for each in integers if names.sounds_like_token_ids(each.name)]
    ids = _nearest([each for each in fitting if each.values.shape == shape[:2]], layer, "token ids")
    if len(shape) > 3:
        blank = _at_an_edge(_blank(layer.values)) if lengths else None
        if not (ids or _HEADS.search(layer.name) or blank is not None):
            return None
        _move_axes(layer, 0, 1)
    elif lengths is None:
        # PyTorch's pad_sequence puts the tokens first.
        across = [each for each in counts if len(each.values) == shape[1] and each.values.max() == shape[0]]
        if lengths := _nearest(across, layer, "lengths"):
            _move_axes(layer, 1, 0)
    values, sides = layer.values, {}
    if lengths:
        right = np.arange(values.shape[1]) < lengths.values[:, None]
        sides = {"right": Padding(right, lengths.name), "left": Padding(right[:, ::-1], lengths.name)}
    if options.padding in sides:
        return sides[options.padding]
    if (real := _at_an_edge(_blank(values))) is not None:
        layer.notices.append(
            "Took the tokens that are all zeros or NaN as padding. Set padding to change that."
        )
        told = (each.name for each in (*counts, *integers) if np.array_equal(each.values, real.sum(1)))
        return Padding(real, next(told, ""))
    for padding in sides.values():
        filler = values[~padding.real]
        if not len(filler) or (len(filler) > 1 and (filler == filler[0]).all()):
            return padding
    if ids and (real := _before_filler(ids.values)) is not None:
        return Padding(real, ids.name)
    if lengths:
        raise InputError(
            f"{layer.where} lies beside the lengths {lengths.name!r}, but its values do not show which "
            f"tokens are padding. Set padding to right or left, or {_NO_PADDING}."
        )
    return None


def _blank(values: Array) -> Array:
    """The tokens that are all zeros or NaN. Unless a first or last one is, the others are not looked at."""

    def blank(tokens: Array) -> Array:
        flat = tokens.reshape(*tokens.shape[:2], -1)
        return np.asarray(~flat.any(2) | np.isnan(flat).all(2))

    return blank(values) if blank(values[:, [0, -1]]).any() else np.zeros(values.shape[:2], bool)


def _at_an_edge(filler: Array) -> Array | None:
    """The real tokens, if there is filler and all of it follows them, or all of it precedes them."""
    filler = filler & ~filler.all(1, keepdims=True)
    steps = np.diff(filler.astype(np.int8))
    return ~filler if filler.any() and (steps.min() == 0 or steps.max() == 0) else None


def _before_filler(ids: Array) -> Array | None:
    """The real tokens, if many examples end or start with a run of one id, of varying length."""
    for step in (1, -1):
        inward = ids[:, ::-step]
        kinds, counts = np.unique(inward[:, 0], return_counts=True)
        filler = np.logical_and.accumulate(inward == kinds[counts.argmax()], 1)
        runs = filler.sum(1)
        if (runs > 1).mean() >= 0.1 and runs.min() < runs.max() < ids.shape[1]:
            return np.asarray(~filler[:, ::-step])
    return None


def _move_axes(layer: Entry, examples: int, tokens: int) -> None:
    shape, moved = layer.values.shape, np.moveaxis(layer.values, (examples, tokens), (0, 1))
    layer.values = moved.reshape(*moved.shape[:2], -1)
    if layer.values.shape != shape or examples:
        others = ", and put the units of the other axes side by side" if len(shape) > 3 else ""
        layer.notices.append(
            f"Of {' x '.join(map(str, shape))}, took axis {examples + 1} as the examples and axis "
            f"{tokens + 1} as the tokens{others}. Set padding to none to change that."
        )


def _nearest(fitting: Sequence[Entry], layer: Entry, what: str) -> Entry | None:
    """The one that lies nearest to the layer and is named most like it."""

    def nearness(found: Entry) -> tuple[bool, int, int]:
        own, folder = names.words_of(found.name) - _MASK_WORDS, found.name.rpartition("/")[0]
        above, words = not folder or layer.name.startswith(f"{folder}/"), names.words_of(layer.name)
        return above, len(own & words), -len(own - words)

    best = [found for found in fitting if nearness(found) == max(map(nearness, fitting))]
    if any(not np.array_equal(found.values, best[0].values) for found in best):
        raise InputError(
            f"{layer.where} could have any of the {what} {listing([found.name for found in best])}. Name "
            f"each as its array is named, as in test/hidden and test/attention_mask, or {_NO_PADDING}."
        )
    return best[0] if best else None
