"""Finding the layers' layouts, from how their shapes follow the examples' number and lengths."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from torch import Tensor

from dirichlens_torch.probing.batches import Batch, is_whole
from dirichlens_torch.probing.layouts import (
    NO_ACTIVATIONS,
    SAME_FOR_ALL,
    Layout,
    Misfit,
    SaysNothing,
    Unreadable,
)
from dirichlens_torch.probing.passes import Call, Passes
from dirichlens_torch.probing.trials import agree, attempt, overlap, same_randomness, tolerance_of

_FAR = 100
"""Beyond this many times the tolerance, rounding cannot explain a difference, however deep the network."""


@dataclass
class Survey:
    """What a few small passes showed, by the keys of the layers' calls."""

    layouts: dict[str, Layout | Unreadable] = field(default_factory=dict)
    mixing: list[str] = field(default_factory=list)
    """The layers in which an example's output depends on the other examples."""
    random: set[str] = field(default_factory=set)
    """Those in which it differs from pass to pass, so that no comparison tells anything."""
    stateful: list[str] = field(default_factory=list)
    """Those that differ even with the same random numbers, because the model remembers earlier passes."""
    fixed: set[str] = field(default_factory=set)
    """The sequences that the model takes only at their full length."""
    copies: int = 1
    """How many copies of an example stand for it alone. 0 if the model takes only the batch as it is."""


class _Pass(NamedTuple):
    size: int
    calls: dict[str, Call]


def far_tolerance(passes: Passes) -> float:
    return min(_FAR * tolerance_of(passes.model), 0.25)


def _whole_outputs(passes: Passes, batch: Batch) -> dict[str, Call]:
    calls = {}

    def keep(call: Call) -> None:
        calls[call.key] = call._replace(values=None if call.values is None else call.values.clone())

    passes.run(batch, passes.layers, keep, with_units=True)
    return calls


def survey(passes: Passes, batch: Batch) -> Survey:
    """Compare the batch's last example alone with the same one after another, and with itself cut shorter."""

    def run(some: Batch) -> _Pass | None:
        return attempt(lambda: _Pass(some.size, _whole_outputs(passes, some)))

    found, last = Survey(), batch.size - 1
    alone = several = None
    if not batch.linked:
        alone, several = run(batch.select([last])), run(batch.select([0, last]))
    if alone is None or several is None:
        # An error in the batch as it was given is the user's to see.
        several = _Pass(batch.size, _whole_outputs(passes, batch))
        alone = None if batch.linked else run(batch.select([last] * batch.size))
    found.copies = 0 if alone is None else alone.size
    lone = batch.select([last] * found.copies) if alone else batch
    differing = _note_examples(found, several, alone, far_tolerance(passes))
    if alone and differing:
        with same_randomness(passes.model):
            first = run(lone)
        second, third = run(lone), run(lone)
        found.random = _differing(second, third, tolerance_of(passes.model))
        found.stateful = sorted(_differing(first, second, far_tolerance(passes)))
        found.mixing = [key for key in differing if key not in found.random]
    for name in batch.sequences:
        tries = (run(lone.cut(name, length)) for length in _shorter_lengths(lone, name)) if alone else ()
        if alone and (shorter := next(filter(None, tries), None)):
            _note_varying(found, name, alone, shorter)
        else:
            found.fixed.add(name)
    return found


def survey_graph(passes: Passes, graph: Batch, whole: Batch) -> Survey:
    """Compare a batch's first graph alone with the whole batch, in which its nodes and edges come first."""
    alone, again, together = (_Pass(1, _whole_outputs(passes, each)) for each in (graph, graph, whole))
    differing = _differing(alone, together, far_tolerance(passes)) - _differing(alone, again, 1e-4)
    sizes = {1, *(len(each) for each in graph.inputs.values() if each.ndim)}
    shapes = {key: call.values.shape for key, call in alone.calls.items() if call.values is not None}
    return Survey(mixing=[key for key, shape in shapes.items() if key in differing and sizes & {*shape[:1]}])


def _differing(first: _Pass | None, second: _Pass | None, tolerance: float) -> set[str]:
    if first is None or second is None:
        return set()
    pairs = {key: (call.values, second.calls.get(key, call).values) for key, call in first.calls.items()}
    return {
        key
        for key, (one, other) in pairs.items()
        if one is not None and other is not None and one.ndim == other.ndim
        if not agree(*overlap(one, other), tolerance)
    }


def _note_examples(found: Survey, several: _Pass, alone: _Pass | None, tolerance: float) -> list[str]:
    """Find the axes of the examples, and return the layers where the last differs from itself alone."""
    differing, sizes = [], (several.size, (alone or several).size)
    for key, call in several.calls.items():
        lone = (alone or several).calls.get(key, call._replace(values=None)).values
        if call.values is None or lone is None:
            found.layouts[key] = Unreadable(
                NO_ACTIVATIONS if call.values is None else "it runs once for each example"
            )
            continue
        options = list(_possible_layouts(call, lone, *sizes))
        fitting = [each for each in options if _keeps_example(each, call.values, lone, sizes, tolerance)]
        differing += [key] * bool(options and not fitting)
        found.layouts[key] = next(iter(fitting or options), None) or _without_examples(
            call, lone, several.size
        )
    return differing


def _possible_layouts(call: Call, lone: Tensor, size: int, lone_size: int) -> Iterator[Layout]:
    """Those whose axis of examples grows with their number."""
    assert call.values is not None
    assert call.units is not None
    shape = call.values.shape
    for axis, length in enumerate(shape):
        if (lone_size == 1 < size == length and lone.shape == shape[:axis] + shape[axis + 1 :]) or (
            lone.ndim == len(shape) and length == size and lone.shape[axis] == lone_size
        ):
            yield Layout(len(shape), axis, "no", call.units)
        elif (
            lone.ndim == len(shape) and size > lone_size and length * lone_size == lone.shape[axis] * size > 0
        ):
            yield Layout(len(shape), axis, "outer", call.units)
            yield Layout(len(shape), axis, "inner", call.units)


def _keeps_example(
    layout: Layout, values: Tensor, lone: Tensor, sizes: tuple[int, int], tolerance: float
) -> bool:
    # A model may trim its output to the longest example of the pass.
    together, alone = layout.examples_first(values, sizes[0])[-1], layout.examples_first(lone, sizes[1])[-1]
    return agree(*overlap(together, alone), tolerance)


def _without_examples(call: Call, lone: Tensor, size: int) -> Layout | Unreadable:
    """For an output in which no axis counts the examples."""
    assert call.values is not None
    assert call.units is not None
    if call.values is lone or not lone.ndim:
        return Unreadable(f"it gives shape {tuple(lone.shape)} for {size} examples")
    if call.values.shape == lone.shape and call.values.equal(lone):
        return SaysNothing(SAME_FOR_ALL)
    return Layout(lone.ndim, 0, "ragged", call.units)


def _shorter_lengths(lone: Batch, name: str) -> list[int]:
    """Lengths to try, the shortest first, since a layer with a stride does not follow a small change."""
    sequences = lone.sequences[name]
    real = int(sequences.real[0].sum())
    if not sequences.inputs.keys() - {name} and not is_whole(lone.inputs.get(name, sequences.real)):
        return [real] * (name in sequences.inputs and 0 < real < sequences.length)
    # Another input may point at a position, and on a GPU an index out of range ends the process's use of it.
    least = max([0, *(int(each.max()) for each in pointers(lone, name))]) + 1
    lengths = dict.fromkeys((max((real + 1) // 2, least), real, sequences.length - 1))
    return [length for length in lengths if least <= length < sequences.length]


def pointers(batch: Batch, name: str) -> list[Tensor]:
    """The other inputs that could be positions in those sequences."""
    others = (value for key, value in batch.others.items() if key in batch.example_axes and is_whole(value))
    return [value for value in others if value.numel() and 0 < value.max() < batch.sequences[name].length]


def _note_varying(found: Survey, name: str, alone: _Pass, shorter: _Pass) -> None:
    for key in alone.calls.keys() & shorter.calls.keys():
        layout, outputs = found.layouts.get(key), (alone.calls[key].values, shorter.calls[key].values)
        if not isinstance(layout, Layout):
            continue
        try:
            shapes = [layout.examples_first(each, alone.size).shape for each in outputs if each is not None]
        except Misfit:
            continue
        if len(shapes) == 2 and len(shapes[0]) == len(shapes[1]) and shapes[0] != shapes[1]:
            axes = {axis for axis, (long, short) in enumerate(zip(*shapes, strict=True)) if long != short}
            varying = tuple(sorted(axes.union(layout.varying)))
            found.layouts[key] = replace(layout, varying=varying, follows=(*layout.follows, name))
