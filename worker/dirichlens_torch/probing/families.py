"""What Hugging Face's models do that their calls do not show. Nothing here imports transformers."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# Longformer and LED, BigBird, Reformer.
_PADS_ITSELF = ("_pad_to_window_size", "_pad_to_block_size", "_pad_to_mult_of_chunk_length")


def is_hugging_face(model: nn.Module) -> bool:
    """Whether `model` is, or contains, a model of transformers."""
    return any(_main_input(module) for module in model.modules())


def resized_mask(model: nn.Module, tokens: Tensor, length: int) -> Tensor:
    """The real tokens among a layer's `length` positions; or `tokens` itself, if the family does not tell."""
    for part in filter(_main_input, model.modules()):
        if length > tokens.shape[1] and any(hasattr(part, name) for name in _PADS_ITSELF):
            return functional.pad(tokens, (0, length - tokens.shape[1]))
        # Whisper takes 30 seconds and no less, so its padding cannot be cut off.
        frames = getattr(part, "_get_feat_extract_output_lengths", None)
        if (
            _main_input(part) == "input_features"
            and frames
            and frames(torch.tensor(tokens.shape[1])) == length
        ):
            real: Tensor = torch.arange(length, device=tokens.device) < frames(tokens.sum(1))[:, None]
            return real
    return tokens


def parts_with_own_masks(model: nn.Module) -> Iterator[nn.Module]:
    """A decoder after an encoder, and an image tower beside text: the batch's mask is not about them."""
    for parent in filter(_main_input, model.modules()):
        for name, child in parent.named_children():
            decodes = name == "decoder" and hasattr(parent, "encoder")
            if decodes or (_main_input(parent), _main_input(child)) == ("input_ids", "pixel_values"):
                yield child


@contextmanager
def showing_every_patch(model: nn.Module) -> Iterator[None]:
    """ViT-MAE hides most patches at random and shuffles the rest, even in evaluation mode."""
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


def _main_input(module: nn.Module) -> str | None:
    return getattr(module, "main_input_name", None)
