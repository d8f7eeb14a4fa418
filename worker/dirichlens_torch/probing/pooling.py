"""From whatever a module returns to one row per example, or to its tokens."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from dirichlens.errors import InputError
from dirichlens.options import TokenPool
from dirichlens_torch.probing.axes import UnitAxes, first_tensor


class NotPerExample(InputError):
    """A module's output cannot be read as one row per example."""


class UnknownPadding(NotPerExample):
    """A module's sequences are not as long as the mask."""


class AmbiguousAxes(Exception):
    """The batch is as large as the sequences are long, so either axis could hold the examples."""


class Output(NamedTuple):
    """A module's output, which may still share its memory."""

    values: Tensor
    """Examples x units, with the axes of tokens or of space between them."""
    real: Tensor | None = None
    """For a sequence: examples x positions, True where there is no padding."""

    def pooled(self, how: TokenPool, *, skip_first: bool) -> Tensor:
        """A copy, with a row for each example. A feature map has no first token, and is always averaged."""
        values, real = self
        dtype = torch.promote_types(values.dtype, torch.float32)
        if values.ndim == 2:
            return values.to(dtype, copy=True)
        if real is not None and how != "mean":
            ranks = real.cumsum(1)
            return values[real & (ranks == (1 if how == "first" else ranks[:, -1:]))].to(dtype)
        if real is not None and skip_first:
            real = real & ((real.cumsum(1) > 1) | (real.sum(1, keepdim=True) == 1))
        if real is None or bool(real.all()):
            return values.mean(tuple(range(1, values.ndim - 1)), dtype=dtype)
        # Selecting, not multiplying: attention can leave NaN at padded positions.
        return values.to(dtype).where(real[..., None], 0).sum(1) / real.sum(1, keepdim=True)


@dataclass
class Pooling:
    """Finds the examples, the tokens and the units in the outputs of one forward pass."""

    examples: int
    tokens: Tensor | None
    """Examples x positions, True where there is no padding."""
    resize: Callable[[Tensor, int], Tensor]
    """The mask for a layer of another length, where the model's family tells it; else the same mask."""
    axes: UnitAxes = field(default_factory=UnitAxes)

    def observe(self, module: nn.Module, inputs: Any, output: Any) -> None:
        """Learn the axes and the padding from any module's call."""
        given = first_tensor(inputs)
        self.axes.observe(module, given, first_tensor(output))
        padding = module.padding_idx if isinstance(module, nn.Embedding) else None
        if padding is not None and self.tokens is None and given is not None and given.ndim == 2:
            tokens = given != padding
            self.tokens = tokens if len(tokens) == self.examples else tokens.T

    def read(self, output: Any) -> Output:
        tokens = self.tokens
        if (packed := _packed(output)) is not None:
            output, lengths = pad_packed_sequence(packed, batch_first=True)
            tokens = (torch.arange(output.shape[1]) < lengths[:, None]).to(output.device)
        values = first_tensor(output)
        if values is None or values.ndim == 0:
            raise NotPerExample("it returns no tensor of activations")
        units = -1 if values.ndim < 3 or packed is not None else self.axes.of(values)
        if values.ndim == 3 and values.shape[1] == self.examples:
            if len(values) == self.examples > 1:
                raise AmbiguousAxes
            if len(values) != self.examples:
                values, units = values.transpose(0, 1), -1
        if len(values) != self.examples:
            raise NotPerExample(f"it gives shape {tuple(values.shape)} for {self.examples} examples")
        if values.ndim <= 2:
            return Output(values.reshape(self.examples, -1))
        values = values.movedim(units, -1)
        if values.ndim > 3:
            return Output(values)
        if tokens is not None and tokens.shape[1] != values.shape[1]:
            tokens = self.resize(tokens, values.shape[1])
        if tokens is None or bool(tokens.all()) or values.shape[1] == 1:
            return Output(values, values.new_ones(values.shape[:2], dtype=torch.bool))
        if not bool(tokens.any(1).all()):
            raise InputError("An example consists of padding alone, so it has no tokens to average.")
        if tokens.shape != values.shape[:2]:
            raise UnknownPadding(
                f"it gives {values.shape[1]} positions but the mask has shape {tuple(tokens.shape)}, "
                "so the padding cannot be left out"
            )
        return Output(values, tokens.to(values.device))


def _packed(output: Any) -> PackedSequence | None:
    if isinstance(output, PackedSequence):
        return output
    return _packed(output[0]) if isinstance(output, tuple) and output else None
