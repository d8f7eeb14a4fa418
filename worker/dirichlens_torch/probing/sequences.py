"""Which of a batch's inputs run along which mask, so that they can be cut together."""

import re
from collections.abc import Mapping
from dataclasses import replace

from torch import Tensor

from dirichlens_torch.probing.batches import Batch, Sequences, is_whole
from dirichlens_torch.probing.masks import short_name

_SECOND_SEQUENCE = {"decoder", "tgt", "target"}


def may_be_tokens(name: str, batch: Batch) -> bool:
    """Whole numbers beside other sequences mostly describe those, unless they are a decoder's or ids."""
    named_so = _words(name) & (_SECOND_SEQUENCE | {"ids", "tokens"})
    return name in batch.others and (not batch.sequences or bool(named_so))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", name.lower()))


def position_axes(value: Tensor, examples: int | None, length: int) -> tuple[int, ...]:
    """Along which of its axes an input has that many positions."""
    free = [axis for axis in range(value.ndim) if axis != examples]
    fitting = [axis for axis in free if value.shape[axis] == length]
    if examples is None and value.ndim > 1 and value.shape[0] != 1 and len(fitting) < 2:
        return ()
    # A mask for each pair of positions has two.
    if fitting[-2:] == [value.ndim - 2, value.ndim - 1] and len(value.flatten()[: 2**16].unique()) <= 2:
        return tuple(fitting[-2:])
    return next(((axis,) for axis in (*free[:1], *free[-1:]) if axis in fitting), ())


def with_masks(batch: Batch, masks: dict[str, Tensor], kinds: Mapping[str, str] | None = None) -> Batch:
    """Each input without a sequence goes to the mask of its length that is nearest in name and place.

    `kinds` says how each mask was read from its input.
    """
    kinds = kinds or {}
    inputs: dict[str, dict[str, tuple[int, ...]]] = {name: {} for name in masks}
    lengths = {name: [name] * (kinds.get(name) == "lengths") for name in masks}
    order = {name: place for place, name in enumerate(batch.inputs)}
    # Pictures and films come last, and only to a mask that has nothing else.
    for name, value in sorted(batch.others.items(), key=lambda each: each[1].ndim > 3):
        fitting = []
        for mask, real in {name: masks[name]}.items() if name in masks else masks.items():
            if (_words(name) ^ _words(mask)) & _SECOND_SEQUENCE and (
                len(masks) > 1 or _has_twin(name, batch)
            ):
                continue
            if value.ndim == 1 and name in batch.example_axes:
                if is_whole(value) and name != mask and value.cpu().long().equal(real.sum(1)):
                    lengths[mask].append(name)
            elif axes := position_axes(value, batch.example_axes.get(name), real.shape[1]):
                taken = inputs[mask].keys() - {mask}
                if value.ndim <= 3 or name == mask or "mask" in name or not taken:
                    distance = abs(order.get(mask, 0) - order[name] - 0.25)
                    fitting.append((-len(_words(name) & _words(mask)), distance, mask, axes))
        if fitting:
            *_, mask, axes = min(fitting)
            inputs[mask][name] = axes
    found = {}
    for name, counted in masks.items():
        # The filler may also stand for an unknown word in the middle of a text, which the model must see.
        between = (counted.cumsum(1) > 0) & (counted.flip(1).cumsum(1) > 0).flip(1)
        real = between if kinds.get(name) == "filler" else counted
        strangers = _other_texts(batch, name, real, inputs[name])
        own = {key: axes for key, axes in inputs[name].items() if key not in strangers}
        found[name] = Sequences(real, counted, own, tuple(lengths[name]))
    return replace(batch, sequences={**batch.sequences, **found})


def _other_texts(batch: Batch, mask: str, real: Tensor, inputs: Mapping[str, tuple[int, ...]]) -> list[str]:
    """The ids that are as long as the mask by chance: they go on where the mask's own text is filled up."""
    ids = {name: batch.inputs[name] for name in inputs if batch.inputs[name].shape == real.shape}
    ids = {
        name: value for name, value in ids.items() if is_whole(value) and not bool((value.diff() >= 0).all())
    }
    filled = [name for name, value in ids.items() if len(value[~real].unique()) == 1]
    texts = [name for name in filled if len(ids[name].unique()) > 2]
    return [name for name in ids if texts and name not in (mask, *filled)]


def _has_twin(name: str, batch: Batch) -> bool:
    """Whether the batch has inputs both for an encoder and for a decoder."""
    data = [each for each, value in batch.inputs.items() if value.ndim > 1 and "mask" not in each]
    return len({bool(_words(each) & _SECOND_SEQUENCE) for each in (name, *data)}) > 1


def with_pictures(batch: Batch) -> Batch:
    """Hugging Face's `pixel_mask` marks pictures that were padded to one size, as rows and as columns."""
    name = next((name for name in batch.others if short_name(name) == "pixel_mask"), None)
    if name is None or batch.inputs[name].ndim != 3:
        return batch
    marks, found = batch.inputs[name].bool().cpu(), {}
    pictures = {key: each for key, each in batch.others.items() if each.shape[-2:] == marks.shape[1:]}
    for word, last in (("rows", 2), ("columns", 1)):
        axes = {key: (each.ndim - last,) for key, each in pictures.items()}
        found[f"{name} {word}"] = Sequences(marks.any(last), marks.any(last), axes)
    return replace(batch, sequences={**batch.sequences, **found})
