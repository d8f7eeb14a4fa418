"""The conventions in which masks are written."""

import torch
from torch import Tensor

# In Hugging Face's masks 1 marks a token, and in PyTorch's own True marks padding. Other names settle
# nothing: `padding_mask` marks the padding in fairseq, and the sound in EnCodec.
_ATTENDED, _PADDING = "attention_mask", "key_padding_mask"
_ABOUT_OTHER_THINGS = ("global_", "cross_")


def short_name(name: str) -> str:
    """An input's own name, without those of the dictionaries that hold it."""
    return name.rpartition(".")[2]


def names_a_mask(name: str) -> bool:
    return name.endswith((_ATTENDED, _PADDING)) and not short_name(name).startswith(_ABOUT_OTHER_THINGS)


def named_mask(name: str, value: Tensor) -> Tensor | None:
    """Examples x positions, True for the real tokens, if its name says how to read it as a mask."""
    if not names_a_mask(name) or (flat := per_position(value)) is None:
        return None
    if flat.is_floating_point() and (bool((flat.abs() > 1).any()) or not bool(flat.any())):
        return flat > -1  # It is added to the attention's scores.
    return flat == 0 if name.endswith(_PADDING) else flat != 0


def per_position(value: Tensor) -> Tensor | None:
    """A mask as examples x positions, on the CPU, from any of the shapes in which it is broadcast."""
    if value.ndim < 2 or value.layout != torch.strided:
        return None
    if value.ndim == 2 or max(value.shape[1:]) == value.shape[1:].numel():
        return value.flatten(1).cpu()
    if value.ndim <= 4 and value.shape[-1] == value.shape[-2]:
        return value.flatten(1, -2)[:, : value.shape[-1]].diagonal(dim1=1, dim2=2).cpu()
    return None


def is_causal(name: str, value: Tensor) -> bool:
    """Whether it is one triangle for all examples, whose shape may happen to be a batch's."""
    if value.ndim != 2 or value.shape[0] != value.shape[1] or len(value) < 2 or names_a_mask(name):
        return False
    if value.layout != torch.strided:
        return False
    later = torch.ones_like(value, dtype=torch.bool).triu(1)
    return (value != 0).equal(later) or (value != 0).equal(~later)
