"""From a layer's output to one row per example."""

from typing import NamedTuple

import torch
from torch import Tensor

from dirichlens.options import TokenPool


class Output(NamedTuple):
    """A module's output, which may still share its memory."""

    values: Tensor
    """Examples x units, with the axes of tokens or of space between them."""
    real: Tensor | None = None
    """For a sequence: examples x positions, True where there is no padding."""

    def of(self, example: int) -> Tensor:
        """One example's part, without its padding."""
        return self.values[example] if self.real is None else self.values[example, self.real[example]]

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
