"""Running a batch in the quickest way that gives each example the row that it has alone and unpadded."""

import math
import re
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Literal

from torch import Tensor, nn

from dirichlens.errors import InputError
from dirichlens_torch.probing.batches import Batch
from dirichlens_torch.probing.layouts import (
    NO_ACTIVATIONS,
    Layout,
    Misfit,
    SaysNothing,
    Unreadable,
    read_graph,
)
from dirichlens_torch.probing.padding import USERS, PaddingFinder
from dirichlens_torch.probing.passes import Call, Passes
from dirichlens_torch.probing.pooling import Output
from dirichlens_torch.probing.survey import Survey, pointers, survey, survey_graph
from dirichlens_torch.probing.trials import agree, attempt, same_model, same_randomness, tolerance_of, widened

Batching = Literal["auto", "alone", "together"]
Way = Literal["as given", "padded on the right", "unpadded", "alone"]
Keep = Callable[[str, Output], Output]
"""Takes what it needs of a layer's output at once, before an in-place ReLU that follows can overwrite it."""

_AS_GIVEN = 'batching="together" takes the batches as they are'


@dataclass
class Part:
    """What one pass gave for some examples of a batch."""

    examples: list[int]
    outputs: dict[str, Output] = field(default_factory=dict)
    faults: dict[str, Unreadable] = field(default_factory=dict)
    samples: dict[tuple[int, str], Tensor] = field(default_factory=dict)
    """The whole outputs of the examples that are checked."""


class Runner:
    """Checks the first batch of each kind, and runs later ones in the way that proved right."""

    def __init__(self, passes: Passes, wanted: Collection[str], batching: Batching, *, strict: bool) -> None:
        """Where examples affect one another, a `strict` runner refuses. Any other runs them alone."""
        self._passes, self._wanted, self._batching, self._strict = passes, wanted, batching, strict
        self._taken = wanted
        self._padding = PaddingFinder(passes)
        self._surveys: dict[Hashable, Survey] = {}
        self._ways: dict[Hashable, Way] = {}
        self._survey = Survey()
        convolutions = (each for each in passes.model.modules() if isinstance(each, nn.Conv1d))
        self._stride = math.prod(each.stride[0] for each in convolutions)

    def run(self, given: Batch, keep: Keep, *, every_layer: bool = False) -> tuple[Batch, list[Part]]:
        """The batch with its sequences, and the outputs of the wanted layers or of all that are watched."""
        self._taken = self._passes.layers if every_layer else self._wanted
        batch, fillers = self._prepared(given), len(self._padding.fillers)
        parts = self._checked(batch, keep)
        faults = (fault for part in parts for key, fault in part.faults.items() if self._is_wanted(key))
        if any(isinstance(fault, Misfit) for fault in faults):
            del self._surveys[_kind(batch)]
            self._ways.clear()
            parts = self._checked(self._prepared(given), keep)
            for key, fault in (each for part in parts for each in part.faults.items()):
                if isinstance(fault, Misfit):
                    self._survey.layouts[key] = Unreadable(str(fault))
        # What a model does inside may show padding that its inputs did not.
        if len(self._padding.fillers) > fillers:
            return self.run(given, keep, every_layer=every_layer)
        return batch, parts

    def has_sequences(self, given: Batch) -> bool:
        """Whether any layer has tokens."""
        self._prepared(given)
        layouts = [each for each in self._survey.layouts.values() if isinstance(each, Layout)]
        return any(each.varying or each.ndim + (each.shared != "no") == 3 for each in layouts)

    def _is_wanted(self, key: str) -> bool:
        return re.sub(r"#\d+$", "", key) in self._wanted

    def _prepared(self, given: Batch) -> Batch:
        batch, model = self._padding.described(given), self._passes.model
        if not all(bool(each.counted.any(1).all()) for each in batch.sequences.values()):
            raise InputError(
                "An example consists of padding alone, so it has no tokens to average. If the padding is "
                "misread, pass mask, a function of the inputs that is true for the real tokens."
            )
        if (kind := _kind(batch)) not in self._surveys:
            with same_randomness(model), same_model(model):
                self._surveys[kind] = self._surveyed(batch)
        self._survey = self._surveys[kind]
        return self._prepared(given) if self._padding.give_up_guesses(self._survey.fixed) else batch

    def _surveyed(self, batch: Batch) -> Survey:
        if batch.graph is not None:
            return survey_graph(self._passes, batch, batch.graph)
        found = survey(self._passes, batch)
        if USERS in found.fixed:
            found.fixed |= batch.sequences.keys()  # Its positions would no longer fit a shorter input.
        return found

    def _checked(self, batch: Batch, keep: Keep) -> list[Part]:
        kind = (_kind(batch), _padding_kind(batch))
        if (way := self._ways.get(kind) or self._only_way(batch)) is not None:
            parts = self._run(batch, way, keep)
        else:
            self._ways[kind], parts = self._find_way(batch, keep)
        return parts

    def _only_way(self, batch: Batch) -> Way | None:
        """The way that the user or the survey leaves no choice about."""
        found = self._survey
        if self._batching == "together" or batch.linked:
            return "as given"
        if stateful := [key for key in found.stateful if self._is_wanted(key)]:
            raise InputError(
                f"Layer {stateful[0]!r} gives other activations each time that it sees an example, so the "
                f"model seems to remember earlier batches. Reset its state in forward; or {_AS_GIVEN}."
            )
        mixing = [key for key in found.mixing if self._is_wanted(key)]
        if mixing and self._batching == "auto" and self._strict:
            raise InputError(
                f"In layer {mixing[0]!r} an example's activations depend on the other examples in its batch. "
                "Check that examples run along the first axis of the inputs. If the model is meant to mix "
                f'them, batching="alone" runs each one by itself, and {_AS_GIVEN}.'
            )
        if not found.copies:
            raise InputError(
                "The model fails on a part of a batch, so it cannot be checked that an example's row does "
                "not depend on the others. Check that examples run along the first axis of the inputs; "
                f"or {_AS_GIVEN}."
            )
        layouts = (each for key, each in found.layouts.items() if self._is_wanted(key))
        ragged = any(isinstance(each, Layout) and each.shared == "ragged" for each in layouts)
        return "alone" if mixing or ragged or self._batching == "alone" or batch.graph is not None else None

    def _find_way(self, batch: Batch, keep: Keep) -> tuple[Way, list[Part]]:
        with same_randomness(self._passes.model):
            expected = self._references(batch)
        checked = [part.examples[0] for part in expected]
        cuttable = self._cuttable(batch)
        movable = any(batch.sequences[name].shifted for name in cuttable)
        self._refuse_if_moved(batch, [name for name in batch.sequences if name not in cuttable])
        # Rounding in 16 bits can hide a shift of positions, so padding on the left is never left there.
        ways: list[Way] = ["padded on the right" if movable else "as given"]
        ways += ["unpadded"] * any(batch.sequences[name].padded for name in cuttable)
        for way in ways:
            if way == "as given":
                parts = self._run(batch, way, keep, checked)
            else:
                parts = attempt(partial(self._run, batch, way, keep, checked)) or []
            if parts and self._same_rows(parts, expected):
                return way, parts
        return "alone", self._run(batch, "alone", keep)

    def _references(self, batch: Batch) -> list[Part]:
        """A few examples alone: the last, and for each sequence the longest and the one with most padding."""
        choices = [[batch.size - 1]]
        for each in batch.sequences.values():
            order = each.real.sum(1).argsort(stable=True).tolist()
            # The shortest may be too short for a convolution, without its padding.
            choices += [order[-1:], order[:: max(len(order) // 3, 1)]] * each.padded
        found: dict[int, Part | None] = {}
        for rows in choices:
            for row in rows:
                found[row] = found.get(row) or attempt(partial(self._alone, batch, row))
                if found[row]:
                    break
        return sorted(filter(None, found.values()), key=lambda part: part.examples)

    def _cuttable(self, batch: Batch) -> list[str]:
        return [
            name
            for name, each in batch.sequences.items()
            if name not in self._survey.fixed and not (each.shifted and pointers(batch, name))
        ]

    def _refuse_if_moved(self, batch: Batch, uncut: list[str]) -> None:
        """For padding on the left that cannot be cut off. A filler may be a missing value, and stays."""
        moved, every = batch, list(range(batch.size))
        for name in uncut:
            if batch.sequences[name].shifted and name not in self._padding.fillers:
                moved = moved.cut(name, moved.sequences[name].length)
        if moved is batch:
            return
        checked = {int(batch.sequences[name].real.sum(1).argmin()) for name in uncut}
        first, second = (
            attempt(partial(self._pass, each, every, _nothing, checked)) for each in (batch, moved)
        )
        if first and second and not self._same_rows([first], [second]):
            raise InputError(
                "An example's activations depend on the padding before it, which cannot be cut off for this "
                f"model. Pad on the right instead. If the model is meant to be padded so, {_AS_GIVEN}."
            )

    def _same_rows(self, parts: list[Part], expected: list[Part]) -> bool:
        found = {place: values for part in parts for place, values in part.samples.items()}
        faults = {key: fault for part in parts for key, fault in part.faults.items()}
        tolerance = tolerance_of(self._passes.model)
        for place, values in (each for part in expected for each in part.samples.items()):
            key = place[1]
            if isinstance(faults.get(key), SaysNothing):
                continue
            if key in faults or place not in found or found[place].shape != values.shape:
                return False
            if key not in self._survey.random and not _same_tokens(found[place], values, tolerance):
                return False
        return True

    def _groups(self, batch: Batch, way: Way) -> Iterator[tuple[list[int], Batch]]:
        """The passes that make up a way: the examples of each, and its inputs."""
        cuttable = [] if way == "as given" else self._cuttable(batch)
        if way in ("as given", "padded on the right") or batch.graph is not None:
            for name in cuttable:
                batch = batch.cut(name, batch.sequences[name].length)
            yield list(range(batch.size)), batch
            return
        counts = [batch.sequences[name].real.sum(1).tolist() for name in cuttable]

        def lengths(row: int) -> list[int]:
            return [each[row] for each in counts]

        # Stable, and the longest first, as packed sequences may require.
        order = sorted(range(batch.size), key=lengths, reverse=True)
        for _, group in groupby(order, lengths if way == "unpadded" else None):
            rows = list(group)
            some = batch.select(rows * self._survey.copies if len(rows) == 1 else rows)
            for name, length in zip(cuttable, lengths(rows[0]), strict=True):
                some = some.cut(name, length)
            yield rows, some

    def _alone(self, batch: Batch, row: int) -> Part:
        [(_, lone)] = self._groups(batch.select([row]), "alone")
        with same_model(self._passes.model):
            return self._pass(lone, [row], _nothing, [row])

    def _run(self, batch: Batch, way: Way, keep: Keep, checked: Collection[int] = ()) -> list[Part]:
        parts = []
        for rows, some in self._groups(batch, way):
            try:
                with nullcontext() if way == "as given" else same_model(self._passes.model):
                    parts.append(self._pass(some, rows, keep, checked))
            except (RuntimeError, ValueError, IndexError, AssertionError) as error:
                if way == "as given" or attempt(lambda: [self._passes.run(batch)]) is None:
                    raise
                raise InputError(
                    "A row depends on its padding, but the model fails on an example without it: "
                    f"{str(error)[:200].rstrip('.')}. Leave out such examples; or {_AS_GIVEN}."
                ) from error
        return parts

    def _pass(self, batch: Batch, rows: list[int], keep: Keep, checked: Collection[int]) -> Part:
        part = Part(rows)

        def take(call: Call) -> None:
            try:
                values, real = self._read(call, batch)
            except Unreadable as fault:
                part.faults[call.key] = fault.with_traceback(None)
                return
            output = Output(values[: len(rows)], None if real is None else real[: len(rows)])
            for at, row in enumerate(rows if checked and self._is_wanted(call.key) else ()):
                if row in checked:
                    part.samples[row, call.key] = output.of(at).clone()
            part.outputs[call.key] = keep(call.key, output)

        self._passes.run(batch, self._taken, take)
        self._padding.learn_filler(batch)
        return part

    def _read(self, call: Call, batch: Batch) -> Output:
        if call.values is None:
            raise Unreadable(NO_ACTIVATIONS)
        if batch.graph is not None:
            return read_graph(call)
        layout = self._survey.layouts.get(call.key, Misfit("it does not run alike for every example"))
        if isinstance(layout, Unreadable):
            raise layout
        return layout.read(call, batch, sorted(self._survey.fixed), self._stride)


def _nothing(_key: str, output: Output) -> Output:
    return Output(output.values.new_empty(0))


def _same_tokens(found: Tensor, expected: Tensor, tolerance: float) -> bool:
    """Each token counts alike, so that a huge first one hides no difference in the others."""
    if found.ndim != 2:
        return agree(found, expected, tolerance)
    sizes = widened(expected).nan_to_num(0, 0, 0).norm(dim=1, keepdim=True)
    sizes = sizes.clamp(min=max(float(sizes.median()), 1e-3 * float(sizes.max()), 1e-30))
    return agree(found / sizes, expected / sizes, tolerance)


def _kind(batch: Batch) -> Hashable:
    """Batches of one kind give their layers the same layouts."""
    inputs = tuple((name, value.ndim) for name, value in batch.inputs.items())
    sequences = tuple((name, each.length > 1) for name, each in batch.sequences.items())
    return inputs, sequences, batch.size > 1, batch.linked, batch.graph is None


def _padding_kind(batch: Batch) -> Hashable:
    """A little padding may do no harm that shows, so a batch with far more is checked again."""
    return tuple(
        (each.shifted, math.ceil(math.log(each.length / int(each.real.sum(1).min()), 4)))
        for each in batch.sequences.values()
    )
