"""Finding the sequences among a batch's inputs, and which of their positions are padding."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from dirichlens.errors import InputError
from dirichlens_torch.probing.batches import Batch, is_whole
from dirichlens_torch.probing.masks import named_mask, names_a_mask, per_position, short_name
from dirichlens_torch.probing.passes import Passes, activations_in
from dirichlens_torch.probing.sequences import may_be_tokens, position_axes, with_masks, with_pictures
from dirichlens_torch.probing.trials import agree, attempt, same_model, same_randomness, tolerance_of

USERS = "your mask"
_SHORTEST_SILENCE = 16


class Reading(NamedTuple):
    """How an input tells the real positions."""

    kind: Literal["ones", "zeros", "lengths", "filler", "silence"]
    """They are its ones or its zeros, or it counts them, or they are where it is not the `filler`, or they
    last until it stays at 0."""
    along: tuple[str, int] = ("", 0)
    """For lengths: the input and the axis that they count."""
    filler: float = 0
    guessed: bool = False
    """Whether only the input's own values speak for it."""

    def real(self, name: str, batch: Batch) -> Tensor | None:
        value = batch.inputs[name]
        if self.kind == "lengths":
            return torch.arange(batch.inputs[self.along[0]].shape[self.along[1]]) < value.cpu()[:, None]
        if self.kind == "filler":
            return (value != self.filler).reshape(*value.shape[:2], -1).any(2).cpu()
        if self.kind == "silence":
            return ((value != 0).flip(1).cumsum(1) > 0).flip(1).cpu()
        flat = per_position(value)
        return None if flat is None else (flat != 0) == (self.kind == "ones")


class PaddingFinder:
    """Decides once how to read each input, from the first batch in which it could mark any padding."""

    def __init__(self, passes: Passes) -> None:
        self._passes = passes
        self._readings: dict[str, Reading | None] = {}
        self.fillers: set[str] = set()
        """The inputs that have turned out to be padded with one value."""
        self._guessed: set[str] = set()

    def described(self, batch: Batch) -> Batch:
        """The batch with its `sequences`."""
        if batch.graph is not None or batch.linked:
            return _with_users_mask(batch)
        own = {name: batch.inputs[name] for name, axis in batch.example_axes.items() if axis == 0}
        masks = {name: real for name, value in own.items() if (real := named_mask(name, value)) is not None}
        named = with_pictures(with_masks(batch, masks))
        for name in [name for name in named.others if name in own and name not in self._readings]:
            if readings := list(_possible_readings(name, named)):
                with same_randomness(self._passes.model), same_model(self._passes.model):
                    self._readings[name] = self._decide(name, readings, named)
        described = self._with_readings(batch, masks)
        for name, value in described.others.items():
            untried = name in own and name in described.others and name not in self._guessed
            if untried and (reading := _plain_filler(name, batch, value)):
                self._note_filler(name, reading._replace(guessed=True))
                self._guessed.add(name)
                described = self._with_readings(batch, masks)
        # Tokens' ids are sequences even without a mask.
        for name, value in described.others.items():
            if name in own and is_whole(value) and value.ndim == 2 and may_be_tokens(name, described):
                described = with_masks(described, {name: torch.ones(value.shape, dtype=torch.bool)})
        return _with_users_mask(described)

    def _with_readings(self, batch: Batch, named: dict[str, Tensor]) -> Batch:
        readings = {
            name: each for name, each in self._readings.items() if each and name in batch.example_axes
        }
        masks = {
            name: real for name, each in readings.items() if (real := each.real(name, batch)) is not None
        }
        for name, real in masks.items():
            # An example of zeros alone is still an example.
            masks[name] = real | ~real.any(1, keepdim=True) if readings[name].guessed else real
        kinds = {name: each.kind for name, each in readings.items()}
        return with_pictures(with_masks(batch, named | masks, kinds))

    def give_up_guesses(self, fixed: Iterable[str]) -> bool:
        """What looked like padding is none where the model takes only one length. Whether that was so."""
        wrong = [name for name in fixed if (reading := self._readings.get(name)) and reading.guessed]
        self._readings |= dict.fromkeys(wrong)
        self.fillers.difference_update(wrong)
        return bool(wrong)

    def _note_filler(self, name: str, reading: Reading) -> None:
        self._readings[name] = reading
        self.fillers.add(name)

    def learn_filler(self, batch: Batch) -> None:
        """The masks of the last pass may show that some input is padded with one value, such as 0."""
        marked = [
            each
            for name, each in batch.sequences.items()
            if name not in self.fillers and (self._readings.get(name) or names_a_mask(name))
        ]
        free = [name for name in batch.inputs if not any(name in each.inputs for each in marked)]
        known = [each.counted for name, each in batch.sequences.items() if name != USERS]
        for real in self._passes.masks if free else ():
            if bool(real.all()) or any(real.equal(each) for each in known):
                continue
            for name in free:
                if (value := batch.inputs[name]).shape[:2] == real.shape and not self._readings.get(name):
                    reading = Reading("filler", filler=value[~real].flatten()[0].item())
                    if (found := reading.real(name, batch)) is not None and found.equal(real):
                        self._note_filler(name, reading)

    def _decide(self, name: str, readings: list[Reading], batch: Batch) -> Reading | None:
        """By the first kind of evidence that singles out one reading. None if the input is no mask."""
        options = {}
        for reading in readings:
            if (real := reading.real(name, batch)) is not None and bool(real.any(1).all()):
                options[reading] = with_masks(batch, {name: real}, {name: reading.kind})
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
        fits = any(position_axes(each, 0, length) for each in data.values())
        marks = set(value.unique()[:3].tolist()) if fits else set()
        if len(marks) == 2 and 0 in marks and (1 in marks or min(marks) < -100):
            yield from (Reading("ones"), Reading("zeros"))


def _plain_filler(name: str, batch: Batch, value: Tensor) -> Reading | None:
    """Where no mask says so, padding still shows: as runs of one value at one end, of unequal lengths."""
    if value.layout != torch.strided or value.ndim not in (2, 3) or value.shape[1] < 3 or batch.size < 2:
        return None
    if is_whole(value) and value.ndim == 2:
        # Segments and positions only ever rise, and a text may end on a repeated word by chance.
        ends = [] if bool((value.diff() >= 0).all()) else value[:, [0, -1]].mode(0).values.tolist()
        options = [
            (Reading("filler", filler=each), 3 if each else 2) for each in dict.fromkeys([0, *ends]) if ends
        ]
    elif value.is_floating_point():
        options = [(Reading("silence"), _SHORTEST_SILENCE) if value.ndim == 2 else (Reading("filler"), 2)]
    else:
        return None
    for reading, shortest_run in options:
        real = reading.real(name, batch)
        assert real is not None
        runs = (~real).sum(1)
        ragged = runs.min() < runs.max() < real.shape[1] and (is_whole(value) or runs.min() == 0)
        if ragged and runs.max() >= shortest_run and runs.sum() > shortest_run and _at_one_end(real):
            return reading
    return None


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
        batch = with_masks(batch, {USERS: chosen})
    given = batch.sequences[name]
    if name == USERS or not given.padded:
        as_padding = given._replace(real=chosen)
        cuts = _at_one_end(chosen) and _holds_filler("", replace(batch, sequences={"": as_padding}))
        given = given._replace(real=chosen if cuts else torch.ones_like(chosen))
    real = given.real | chosen
    return replace(batch, sequences={**batch.sequences, name: given._replace(real=real, counted=chosen)})
