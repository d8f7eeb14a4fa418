"""Where a layer's output has its examples, its tokens and its units."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from dirichlens_torch.probing.axes import Units
from dirichlens_torch.probing.batches import Batch
from dirichlens_torch.probing.passes import Call
from dirichlens_torch.probing.pooling import Output
from dirichlens_torch.probing.trials import widened

SAME_FOR_ALL = "it is the same for every example, as a table of positions is"
NO_ACTIVATIONS = "it returns no tensor of activations"


class Unreadable(Exception):
    """A layer's output cannot be read as one row per example. The message says why."""


class SaysNothing(Unreadable):
    """A layer's output is the same whatever the example."""


class Misfit(Unreadable):
    """A layer's output does not have the layout that earlier batches showed."""


@dataclass(frozen=True)
class Layout:
    ndim: int
    examples: int
    """The axis of the examples."""
    shared: Literal["no", "outer", "inner", "ragged"]
    """Whether that axis also runs through each example's tokens, windows or heads, and if so which changes
    more slowly. Where examples take up unequal shares, only one can be read at a time."""
    units: Units
    varying: tuple[int, ...] = ()
    """The axes, once the examples' is first, whose sizes follow the lengths of sequences."""
    follows: tuple[str, ...] = ()
    """Those sequences."""

    def examples_first(self, values: Tensor, size: int) -> Tensor:
        axis = self.examples
        if self.shared == "ragged":
            if size > 1:
                raise Misfit("it does not keep a batch's examples apart")
            return values if values.shape[:1] == (1,) and self.ndim != 2 else values[None]
        if size == 1 and values.ndim == self.ndim - 1:
            values = values.unsqueeze(axis)  # `squeeze()` takes a lone example's axis along.
        length = values.shape[axis] if values.ndim == self.ndim else -1
        if length < size or length % size or (self.shared == "no" and length != size):
            raise Misfit(f"it gives shape {tuple(values.shape)} for {size} examples")
        if self.shared == "inner":
            return torch.unflatten(values, axis, (-1, size)).movedim(axis + 1, 0)
        return (values if self.shared == "no" else values.unflatten(axis, (size, -1))).movedim(axis, 0)

    def read(self, call: Call, batch: Batch, fixed: Collection[str], stride: int) -> Output:
        """`fixed` are the sequences whose length the model insists on. It may shorten them by `stride`."""
        assert call.values is not None
        values = self.examples_first(call.values, batch.size)
        if values.ndim <= 2 and not self.varying:
            return Output(values.reshape(batch.size, -1))
        if self.shared == "outer" and self.ndim == 3 and batch.chosen is None and not self.varying:
            # Each example has several texts, as a question has its choices, and the model has stacked them.
            masks = (
                each for each in call.own_masks + call.earlier_masks if each.shape == call.values.shape[:2]
            )
            if (stacked := next(masks, None)) is not None:
                if bool((stacked[:, 1:] & ~stacked[:, :-1]).any()):
                    raise Unreadable("an example has several texts, which must then be padded on the right")
                return Output(values.flatten(1, 2), stacked.reshape(batch.size, -1).to(values.device))
        units = self._units_axis(values.ndim)
        if len(self.varying) == 1:
            # Beside the tokens, a convolution's further axes are space. Heads and streams are more units.
            space = [axis for axis in range(1, values.ndim) if axis not in (*self.varying, units)]
            if space and self.units == Units(1, sure=True) and units not in self.varying:
                values = widened(values).mean(space, keepdim=True)
            values = values.movedim(self.varying[0], 1)
            values = values.reshape(*values.shape[:2], -1)
        elif units in self.varying:
            raise Unreadable("its width depends on the example's length")
        else:
            values = values.movedim(units, -1)
        if values.ndim == 3:
            return Output(values, self._real(call, batch, values, fixed, stride).to(values.device))
        if not all(bool(batch.sequences[name].counted.all()) for name in self.follows):
            raise _unknown_padding(values, "several axes of positions")
        return Output(values)

    def _units_axis(self, ndim: int) -> int:
        if self.units.axis == 1 and self.examples == 0:
            return 1 + ndim - self.ndim
        if len(self.varying) > 1 and ndim - 1 in self.varying:
            return 1
        return ndim - 1

    def _real(self, call: Call, batch: Batch, values: Tensor, fixed: Collection[str], stride: int) -> Tensor:
        shape = values.shape[:2]
        near = [batch.sequences[name] for name in (*self.follows, *fixed)]
        masks = [each.counted for each in near] + [call.packed] * (call.packed is not None)
        if batch.chosen is None:
            masks += call.own_masks + (call.earlier_masks if self.follows or not batch.sequences else [])
        if not self.follows:
            masks += [each.counted[:, ::stride] for each in near if each.inputs]
        if (
            real := next((each for each in masks if each is not None and each.shape == shape), None)
        ) is not None:
            return real
        near = near[: len(self.follows) or None]
        if shape[1] > 1 and (padded := [each.counted for each in near if not bool(each.counted.all())]):
            raise _unknown_padding(
                values, f"{shape[1]} positions but the mask has shape {tuple(padded[0].shape)}"
            )
        return torch.ones(shape, dtype=torch.bool)


def _unknown_padding(values: Tensor, given: str) -> Unreadable:
    if len(values) > 1 and bool((values == values[0]).all()):
        return SaysNothing(SAME_FOR_ALL)
    return Unreadable(f"it gives {given}, so the padding cannot be left out")


def read_graph(call: Call) -> Output:
    """One graph's nodes or edges are its tokens. A layer after the pooling has one row."""
    assert call.values is not None
    values = torch.atleast_2d(call.values).flatten(1)
    if len(values) == 1:
        return Output(values)
    return Output(values[None], values.new_ones((1, len(values)), dtype=torch.bool))
