"""Random crops and flips of a whole batch at once, on the device that holds it."""

import torch
from torch import Tensor
from torch.nn import functional


def augment(pixels: Tensor, *, mirror: bool) -> Tensor:
    """Pad square pictures by an eighth with black, crop them at random, and flip half of them."""
    count, side, device = len(pixels), pixels.shape[1], pixels.device
    margin = side // 8
    padded = functional.pad(pixels, (0, 0, margin, margin, margin, margin))
    rows, columns = torch.randint(2 * margin + 1, (2, count, 1), device=device) + torch.arange(
        side, device=device
    )
    if mirror:
        columns = torch.where(torch.rand(count, 1, device=device) < 0.5, columns.flip(1), columns)
    return padded[torch.arange(count, device=device)[:, None, None], rows[:, :, None], columns[:, None, :]]
