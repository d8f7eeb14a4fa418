"""The arguments of one forward pass, and the same call on fewer examples or without padding."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Slot:
    """Where one of a batch's tensors stands among the arguments."""

    name: str
    as_list: bool = False


class Sequences(NamedTuple):
    """One sequence for each example, such as its text or its sound, and the inputs that run along it."""

    real: Tensor
    """Examples x positions, True for what the example would bring by itself."""
    counted: Tensor
    """True for the positions that make up rows. A user's mask may leave out real ones."""
    inputs: Mapping[str, tuple[int, ...]]
    """For each input, the axes of the positions."""
    lengths: tuple[str, ...] = ()
    """The inputs that count the real positions."""

    @property
    def length(self) -> int:
        return self.real.shape[1]

    @property
    def padded(self) -> bool:
        return not bool(self.real.all())

    @property
    def shifted(self) -> bool:
        """Whether any padding comes before a real position."""
        return bool((self.real[:, 1:] & ~self.real[:, :-1]).any())


@dataclass(frozen=True)
class Batch:
    form: Any
    """The positional and the keyword arguments, with a `Slot` for each tensor."""
    inputs: Mapping[str, Tensor]
    size: int
    example_axes: Mapping[str, int]
    """Of the inputs that are not shared by all examples."""
    sequences: Mapping[str, Sequences]
    chosen: Tensor | None = None
    """What the user's `mask` gave."""
    graph: Self | None = None
    """Where the one example is a graph, whose nodes run along the first axis: the batch that it came in."""
    linked: bool = False
    """Whether an input refers to rows by number, as a graph's edges do, so that none can be left out."""

    def arguments(self) -> Any:
        """Copies, since models write into their inputs and dictionaries."""

        def fill(part: Any) -> Any:
            if not isinstance(part, Slot):
                return part
            value = self.inputs[part.name]
            return value.tolist() if part.as_list else value.clone()

        return _mapped(self.form, fill)

    def copied(self) -> Self:
        """Safe to hold while a loader writes its next batch into the same memory."""
        return replace(self, inputs={name: value.clone() for name, value in self.inputs.items()})

    def select(self, rows: Iterable[int]) -> Self:
        """The same call on these examples."""
        index = torch.tensor(kept := list(rows))
        inputs = dict(self.inputs)
        for name, axis in self.example_axes.items():
            inputs[name] = inputs[name].index_select(axis, index.to(inputs[name].device))

        def some(part: Any) -> Any:
            return [part[row] for row in kept] if is_texts(part) and len(part) == self.size else part

        sequences = {
            name: each._replace(real=each.real[index], counted=each.counted[index])
            for name, each in self.sequences.items()
        }
        return replace(
            self, form=_mapped(self.form, some), inputs=inputs, size=len(kept), sequences=sequences
        )

    def cut(self, name: str, length: int) -> Self:
        """With the real positions of those sequences moved to the front, and only `length` positions kept."""
        sequences = self.sequences[name]
        order = (~sequences.real).byte().argsort(dim=1, stable=True)[:, :length]
        inputs = dict(self.inputs)
        for each, axes in sequences.inputs.items():
            for axis in axes:
                inputs[each] = _gathered(inputs[each], self.example_axes.get(each), axis, order)
        inputs |= {each: inputs[each].clamp(max=length) for each in sequences.lengths}
        kept = sequences._replace(
            real=sequences.real.gather(1, order), counted=sequences.counted.gather(1, order)
        )
        return replace(self, inputs=inputs, sequences={**self.sequences, name: kept})

    @property
    def others(self) -> dict[str, Tensor]:
        """The inputs that run along no sequence."""
        used = {name for each in self.sequences.values() for name in (*each.inputs, *each.lengths)}
        return {name: value for name, value in self.inputs.items() if name not in used}


def _gathered(value: Tensor, examples: int | None, axis: int, order: Tensor) -> Tensor:
    if examples is None:
        return value.narrow(axis, 0, order.shape[1])
    index = order.to(value.device).reshape(*order.shape, *[1] * (value.ndim - 2))
    return value.take_along_dim(index.movedim((0, 1), (examples, axis)), axis)


def is_texts(part: Any) -> bool:
    return isinstance(part, list | tuple) and bool(part) and all(isinstance(each, str) for each in part)


def is_whole(value: Tensor) -> bool:
    """Whether it holds whole numbers, such as tokens' ids."""
    return not (value.is_floating_point() or value.is_complex() or value.dtype == torch.bool)


def rebuilt(like: list[Any] | tuple[Any, ...], parts: Iterable[Any]) -> Any:
    return getattr(like, "_make", list if isinstance(like, list) else tuple)(parts)


def _mapped(form: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(form, dict):
        return {name: _mapped(part, change) for name, part in form.items()}
    if isinstance(form, list | tuple) and not is_texts(form):
        return rebuilt(form, (_mapped(part, change) for part in form))
    return change(form)
