"""From whatever a module returns to one row per example."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from dirichlens.errors import InputError
from dirichlens_torch.probing.layers import CONVOLUTIONS

_CHANNELS_FIRST = (*CONVOLUTIONS, nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.GroupNorm)
_CHANNELS_LAST = (nn.Linear, nn.LayerNorm, nn.RMSNorm, nn.Embedding, nn.RNNBase, nn.MultiheadAttention)


class NotPerExample(InputError):
    """A module's output cannot be read as one row per example."""


class AmbiguousAxes(Exception):
    """The batch is as large as the sequences are long, so either axis could hold the examples."""


@dataclass
class SeenAxes:
    """What this forward pass has shown so far about its axes, which a shape alone does not tell."""

    examples: int
    tokens: Tensor | None
    units_axis: int = -1
    units: int = 0
    axes: int = 0

    def observe(self, module: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        """A forward hook. A convolution writes its units along axis 1, a linear layer along the last."""
        values = first_tensor(output)
        if values is None or values.ndim < 3:
            return
        self.units_axis = 1 if isinstance(module, _CHANNELS_FIRST) else -1
        self.units, self.axes = values.shape[self.units_axis], values.ndim
        padded = isinstance(module, nn.Embedding) and module.padding_idx is not None
        if padded and self.tokens is None and inputs and inputs[0].ndim == 2:
            tokens = inputs[0] != module.padding_idx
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
        if values.ndim == 3 and values.shape[1] == self.examples:
            if len(values) == self.examples > 1:
                raise AmbiguousAxes
            values = values.transpose(0, 1)
        if len(values) != self.examples:
            raise NotPerExample(f"it gives shape {tuple(values.shape)} for {self.examples} examples")
        dtype = torch.promote_types(values.dtype, torch.float32)
        if values.ndim <= 2:
            return values.reshape(self.examples, -1).to(dtype, copy=True)
        values = values.movedim(self._units_axis(values), -1)
        if values.ndim > 3 or tokens is None or bool(tokens.all()):
            return values.mean(tuple(range(1, values.ndim - 1)), dtype=dtype)
        return _masked_mean(values.to(dtype), tokens.to(values.device))

    def _units_axis(self, values: Tensor) -> int:
        usual = -1 if values.ndim == 3 else 1
        likely = self.units_axis if values.ndim == self.axes else usual
        # A block may have permuted its axes since the last layer that was seen.
        return next((axis for axis in (likely, -likely) if values.shape[axis] == self.units), usual)


def shows_layout(module: nn.Module) -> bool:
    """Whether `SeenAxes.observe` learns from this module."""
    return isinstance(module, _CHANNELS_FIRST + _CHANNELS_LAST)


def first_tensor(output: Any) -> Tensor | None:
    """The output proper: modules that return several things put it first."""
    if isinstance(output, Mapping):
        output = list(output.values())
    if isinstance(output, tuple | list):
        return next((found for part in output if (found := first_tensor(part)) is not None), None)
    return output if isinstance(output, Tensor) else None


def _packed(output: Any) -> PackedSequence | None:
    if isinstance(output, PackedSequence):
        return output
    return _packed(output[0]) if isinstance(output, tuple) and output else None


def _masked_mean(values: Tensor, tokens: Tensor) -> Tensor:
    if values.shape[1] == 1:
        return values[:, 0].clone()
    if tokens.shape != values.shape[:2]:
        raise NotPerExample(
            f"it gives {values.shape[1]} positions but the mask has shape {tuple(tokens.shape)}, "
            "so the padding cannot be left out"
        )
    if not bool(tokens.any(1).all()):
        raise InputError("An example consists of padding alone, so it has no tokens to average.")
    # Selecting, not multiplying: attention can leave NaN at padded positions.
    return values.where(tokens[..., None], 0).sum(1) / tokens.sum(1, keepdim=True)
