"""From whatever a module returns to one row per example."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from dirichlens.errors import InputError
from dirichlens_torch.probing.axes import UnitAxes, first_tensor


class NotPerExample(InputError):
    """A module's output cannot be read as one row per example."""


class UnknownPadding(NotPerExample):
    """A module's sequences are not as long as the mask."""


class AmbiguousAxes(Exception):
    """The batch is as large as the sequences are long, so either axis could hold the examples."""


@dataclass
class Pooling:
    """Averages the outputs of one forward pass."""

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

    def pool(self, output: Any) -> Tensor:
        """Average over space, or over the tokens that are not padding. The result shares no memory."""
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
        dtype = torch.promote_types(values.dtype, torch.float32)
        if values.ndim <= 2:
            return values.reshape(self.examples, -1).to(dtype, copy=True)
        values = values.movedim(units, -1)
        if values.ndim == 3 and tokens is not None and tokens.shape[1] != values.shape[1]:
            tokens = self.resize(tokens, values.shape[1])
        if values.ndim > 3 or tokens is None or bool(tokens.all()):
            return values.mean(tuple(range(1, values.ndim - 1)), dtype=dtype)
        return _masked_mean(values.to(dtype), tokens.to(values.device))


def _packed(output: Any) -> PackedSequence | None:
    if isinstance(output, PackedSequence):
        return output
    return _packed(output[0]) if isinstance(output, tuple) and output else None


def _masked_mean(values: Tensor, tokens: Tensor) -> Tensor:
    if values.shape[1] == 1:
        return values[:, 0].clone()
    if not bool(tokens.any(1).all()):
        raise InputError("An example consists of padding alone, so it has no tokens to average.")
    if tokens.shape != values.shape[:2]:
        raise UnknownPadding(
            f"it gives {values.shape[1]} positions but the mask has shape {tuple(tokens.shape)}, "
            "so the padding cannot be left out"
        )
    # Selecting, not multiplying: attention can leave NaN at padded positions.
    return values.where(tokens[..., None], 0).sum(1) / tokens.sum(1, keepdim=True)
