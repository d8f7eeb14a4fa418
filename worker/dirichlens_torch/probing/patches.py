"""ViT-MAE hides most patches at random and shuffles the rest, even in evaluation mode."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn


@contextmanager
def showing_every_patch(model: nn.Module) -> Iterator[None]:
    with ExitStack() as undo:
        for module in model.modules():
            if type(module).__name__ == "ViTMAEEmbeddings" and "random_masking" not in vars(module):
                vars(module)["random_masking"] = partial(_hide_none, module.random_masking)
                undo.callback(delattr, module, "random_masking")
        yield


def _hide_none(masking: Any, patches: Tensor, noise: Tensor | None = None) -> Any:
    if noise is not None:
        return masking(patches, noise)  # The caller has chosen which to hide.
    order = torch.arange(patches.shape[1], device=patches.device).expand(len(patches), -1)
    return patches, patches.new_zeros(order.shape), order
