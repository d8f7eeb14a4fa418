"""Finding the sequences among a batch's inputs, and which of their positions are padding."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from dirichlens.errors import InputError
from dirichlens_torch.probing.batches import Batch, Sequences, is_whole
from dirichlens_torch.probing.masks import named_mask, per_position, short_name
from dirichlens_torch.probing.passes import Passes, activations_in
from dirichlens_torch.probing.trials import agree, attempt, tolerance_of

USERS = "your mask"
_SECOND_SEQUENCE = {"decoder", "tgt", "target"}


class Reading(NamedTuple):
    """How an input tells the real positions."""

    kind: Literal["ones", "zeros", "lengths", "filler"]
    """They are its ones or its zeros, or it counts them, or they are where it is not the `filler`."""
    along: tuple[str, int] = ("", 0)
    """For lengths: the input and the axis that they count."""
    filler: float = 0

    def real(self, name: str, batch: Batch) -> Tensor | None:
        value = batch.inputs[name]
        if self.kind == "lengths":
            return torch.arange(batch.inputs[self.along[0]].shape[self.along[1]]) < value.cpu()[:, None]
        if self.kind == "filler":
            return (value != self.filler).reshape(*value.shape[:2], -1).any(2).cpu()
        flat = per_position(value)
        return None if flat is None else (flat != 0) == (self.kind == "ones")


class PaddingFinder:
    """Decides once how to read each input, from the first batch in which it could mark any padding."""

    def __init__(self, passes: Passes) -> None:
        self._passes = passes
        self._readings: dict[str, Reading | None] = {}
        self.fillers: set[str] = set()
        """The inputs that have turned out to be padded with one value."""

    def described(self, batch: Batch) -> Batch:
        """The batch with its `sequences`."""
        if batch.graph is not None or batch.linked:
            return _with_users_mask(batch)
        own = {name: batch.inputs[name] for name, axis in batch.example_axes.items() if axis == 0}
        masks = {name: real for name, value in own.items() if (real := named_mask(name, value)) is not None}
        named = _with_pictures(_with_masks(batch, masks))
        for name in [name for name in named.others if name in own and name not in self._readings]:
            if readings := list(_possible_readings(name, named)):
                self._readings[name] = self._decide(name, readings, named)
        for name, reading in self._readings.items():
            if name in own and reading and (real := reading.real(name, batch)) is not None:
                masks[name] = real
        batch = _with_pictures(_with_masks(batch, masks, self._readings))
        # Tokens' ids are sequences even without a mask.
        ids = {name: value for name, value in batch.others.items() if name in own}
        for name, value in ids.items():
            if is_whole(value) and value.ndim == 2 and name in batch.others and _may_be_tokens(name, batch):
                batch = _with_masks(batch, {name: torch.ones(value.shape, dtype=torch.bool)})
        return _with_users_mask(batch)

    def learn_filler(self, batch: Batch) -> None:
        """The masks of the last pass may show that some input is padded with one value, such as 0."""
        known = [each.real for each in batch.sequences.values() if each.padded]
        for real in self._passes.masks:
            if bool(real.all()) or any(real.shape == each.shape for each in known):
                continue
            for name, value in batch.inputs.items():
                masked = any(name in each.inputs and key != name for key, each in batch.sequences.items())
                if value.shape[:2] == real.shape and not masked and self._readings.get(name) is None:
                    reading = Reading("filler", filler=value[~real].flatten()[0].item())
                    if (found := reading.real(name, batch)) is not None and found.equal(real):
                        self._readings[name] = reading
                        self.fillers.add(name)

    def _decide(self, name: str, readings: list[Reading], batch: Batch) -> Reading | None:
        """By the first kind of evidence that singles out one reading. None if the input is no mask."""
        options = {}
        for reading in readings:
            if (real := reading.real(name, batch)) is not None and bool(real.any(1).all()):
                options[reading] = _with_masks(batch, {name: real}, {name: reading})
        attempt(lambda: self._passes.run(batch))
        received = self._passes.masks
        for reading, described in options.items():
            if any(described.sequences[name].real.equal(each) for each in received):
                return reading
        options = {
            reading: each for reading, each in options.items() if _at_one_end(each.sequences[name].real)
        }
        for bears_out in (_holds_filler, self._is_ignored):
            if len(found := [reading for reading, each in options.items() if bears_out(name, each)]) == 1:
                return found[0]
        words = "len" if readings[0].kind == "lengths" else "mask|pad|valid"
        called_so = re.search(words, short_name(name)) or batch.inputs[name].dtype == torch.bool
        if not options or not called_so or batch.chosen is not None:
            return None
        # Batches are mostly padded to their longest example.
        full = [reading for reading, each in options.items() if bool(each.sequences[name].real.all(1).any())]
        if len(found := full or list(options)) > 1:
            raise InputError(
                f"It is unclear which positions {name!r} marks as padding. Pass mask, a function of a "
                "batch's inputs that is true for the real ones."
            )
        return found[0]

    def _is_ignored(self, name: str, batch: Batch) -> bool:
        """Whether the model ignores what stands in the padding, and does so because of this input."""
        sequences, marks = batch.sequences[name], batch.inputs[name]
        real, scrambled = sequences.real, dict(batch.inputs)
        for each, (axis, *_) in sequences.inputs.items():
            if each != name and batch.example_axes.get(each) == 0:
                value = scrambled[each].movedim(axis, 1).clone()
                value[~real] = value[real][torch.arange(int((~real).sum())) % int(real.sum())]
                scrambled[each] = value.movedim(1, axis)
        if sequences.lengths:
            unmasked = torch.full_like(marks, int(marks.max()))
        else:
            unmasked = torch.full_like(marks, marks.flatten(1)[0, int(real[0].byte().argmax())].item())

        def output(inputs: dict[str, Tensor]) -> Tensor | None:
            values = activations_in(attempt(lambda: self._passes.run(replace(batch, inputs=inputs))), [])
            if values is not None and values.shape[:2] != real.shape and values.shape[1::-1] == real.shape:
                values = values.transpose(0, 1)
            return values[real] if values is not None and values.shape[:2] == real.shape else values

        def same(first: Tensor | None, second: Tensor | None) -> bool:
            tolerance = tolerance_of(self._passes.model)
            return first is not None and second is not None and agree(first, second, tolerance)

        if not same(output(dict(batch.inputs)), output(scrambled)):
            return False
        # A causal model ignores what comes later anyway.
        shown = [output({**inputs, name: unmasked}) for inputs in (batch.inputs, scrambled)]
        return shown[0] is not None and not same(*shown)


def _possible_readings(name: str, batch: Batch) -> Iterator[Reading]:
    """Those that would mark some padding in this batch."""
    value = batch.inputs[name]
    data = {key: each for key, each in batch.others.items() if key != name and key in batch.example_axes}
    if value.ndim == 1 and is_whole(value) and value.min() > 0:
        for key, each in data.items():
            axes = [axis for axis in dict.fromkeys((1, each.ndim - 1)) if 0 < axis < each.ndim]
            if fitting := [axis for axis in axes if value.min() < each.shape[axis] >= value.max()]:
                yield from (Reading("lengths", (key, axis)) for axis in fitting)
                return
    elif value.ndim > 1 and max(value.shape[1:]) == (length := value.shape[1:].numel()):
        fits = any(_axes(each, 0, length) for each in data.values())
        marks = set(value.unique()[:3].tolist()) if fits else set()
        if len(marks) == 2 and 0 in marks and (1 in marks or min(marks) < -100):
            yield from (Reading("ones"), Reading("zeros"))


def _at_one_end(real: Tensor) -> bool:
    steps = real.char().diff()
    return bool((steps <= 0).all() or (steps >= 0).all())


def _holds_filler(name: str, batch: Batch) -> bool:
    """Whether the padding, of which examples have different amounts, holds one value that no token has."""
    sequences = batch.sequences[name]
    data = next(
        (each for each in sequences.inputs if each != name and batch.example_axes.get(each) == 0), None
    )
    if data is None or not sequences.padded or (batch.size > 1 and len(sequences.real.sum(1).unique()) == 1):
        return False
    values = batch.inputs[data].movedim(sequences.inputs[data][0], 1).reshape(*sequences.real.shape, -1)
    padding = values[~sequences.real]
    if len(padding) == 1 and bool(padding.any()):
        return False
    return (values != padding[0]).any(2).cpu().equal(sequences.real)


def _may_be_tokens(name: str, batch: Batch) -> bool:
    """Whole numbers beside other sequences mostly describe those, unless they are a decoder's or ids."""
    return not batch.sequences or bool(_words(name) & (_SECOND_SEQUENCE | {"ids", "tokens"}))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", name.lower()))


def _axes(value: Tensor, examples: int | None, length: int) -> tuple[int, ...]:
    """Along which of its axes an input has that many positions."""
    free = [axis for axis in range(value.ndim) if axis != examples]
    fitting = [axis for axis in free if value.shape[axis] == length]
    if examples is None and value.ndim > 1 and value.shape[0] != 1 and len(fitting) < 2:
        return ()
    # A mask for each pair of positions has two.
    if fitting[-2:] == [value.ndim - 2, value.ndim - 1] and len(value.flatten()[: 2**16].unique()) <= 2:
        return tuple(fitting[-2:])
    return next(((axis,) for axis in (*free[:1], *free[-1:]) if axis in fitting), ())


def _with_masks(
    batch: Batch, masks: dict[str, Tensor], readings: dict[str, Reading | None] | None = None
) -> Batch:
    """Each input without a sequence goes to the mask of its length that is nearest in name and place."""
    kinds = {name: reading.kind for name, reading in (readings or {}).items() if reading}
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
            elif axes := _axes(value, batch.example_axes.get(name), real.shape[1]):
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
        found[name] = Sequences(real, counted, inputs[name], tuple(lengths[name]))
    return replace(batch, sequences={**batch.sequences, **found})


def _has_twin(name: str, batch: Batch) -> bool:
    """Whether the batch has inputs both for an encoder and for a decoder."""
    data = [each for each, value in batch.inputs.items() if value.ndim > 1 and "mask" not in each]
    return len({bool(_words(each) & _SECOND_SEQUENCE) for each in (name, *data)}) > 1


def _with_pictures(batch: Batch) -> Batch:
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


def _with_users_mask(batch: Batch) -> Batch:
    """It chooses the positions of rows. The others are cut off only if they are plainly padding."""
    chosen = batch.chosen
    if chosen is None:
        return batch
    if chosen.ndim != 2 or len(chosen) != batch.size:
        raise InputError(
            f"mask gives shape {tuple(chosen.shape)}, and must give {batch.size} examples x positions."
        )
    name = next((name for name, each in batch.sequences.items() if each.real.shape == chosen.shape), USERS)
    if name == USERS:
        batch = _with_masks(batch, {USERS: chosen})
    given = batch.sequences[name]
    if name == USERS or not given.padded:
        as_padding = given._replace(real=chosen)
        cuts = _at_one_end(chosen) and _holds_filler("", replace(batch, sequences={"": as_padding}))
        given = given._replace(real=chosen if cuts else torch.ones_like(chosen))
    real = given.real | chosen
    return replace(batch, sequences={**batch.sequences, name: given._replace(real=real, counted=chosen)})
