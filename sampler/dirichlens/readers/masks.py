"""Which attention mask goes with which array of tokens."""

import re
from collections.abc import Sequence

import numpy as np

from dirichlens.errors import InputError
from dirichlens.readers.source import Entry, listing, names_mask, of_another_split, words_of

_MASK_WORDS = {"attention", "attn", "mask", "masks"}


def is_mask(entry: Entry) -> bool:
    if re.search(r"(attention|attn)_masks?$", entry.name):
        return True
    values = entry.values
    plain = names_mask(entry.name) and values.ndim == 2 and values.dtype.kind in "iubf"
    return plain and bool(np.isin(values, (0, 1)).all())


def mask_for(layer: Entry, masks: Sequence[Entry]) -> Entry | None:
    """The mask of the layer's shape that lies nearest to it and is named most like it."""
    fitting = [mask for mask in masks if _may_belong(mask, layer)]
    nearest = max((_nearness(mask, layer) for mask in fitting), default=None)
    best = [mask for mask in fitting if _nearness(mask, layer) == nearest]
    if any(not np.array_equal(mask.values, best[0].values) for mask in best):
        raise InputError(
            f"{layer.where} could have any of the masks {listing([mask.name for mask in best])}. Name each "
            "mask as its array is named, as in test/hidden and test/attention_mask."
        )
    return best[0] if best else None


def _may_belong(mask: Entry, layer: Entry) -> bool:
    fits = layer.values.ndim == 3 and layer.values.shape[:2] == mask.values.shape
    # A padding mask, or one of special tokens, marks the opposite of real tokens.
    words = words_of(mask.name) - words_of(mask.name.rpartition("/")[0])
    marks_tokens = bool(words & {"attention", "attn"}) or words <= _MASK_WORDS | words_of(layer.name)
    return fits and marks_tokens and not of_another_split(mask.name, layer.name)


def _nearness(mask: Entry, layer: Entry) -> tuple[bool, int, int]:
    own, folder = words_of(mask.name) - _MASK_WORDS, mask.name.rpartition("/")[0]
    above = not folder or layer.name.startswith(f"{folder}/")
    return above, len(own & words_of(layer.name)), -len(own - words_of(layer.name))
