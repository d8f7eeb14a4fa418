"""The forms that a batch comes in, reduced to one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from dirichlens.arrays import Array
from dirichlens.errors import InputError

_LABELS = ("labels", "label")
_ATTENDED = ("attention_mask", "pixel_attention_mask")
# In PyTorch's own masks True marks padding; in Hugging Face's `attention_mask` 1 marks a token.
_PADDING = ("src_key_padding_mask", "key_padding_mask", "padding_mask")


@dataclass(frozen=True)
class Batch:
    """The arguments of one forward pass, with the examples along the first axis of each tensor."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    size: int
    tokens: Tensor | None
    """Examples x positions, True where there is no padding."""

    def rows(self, start: int, stop: int) -> Self:
        """The same call on some of the examples."""

        def cut(value: Any) -> Any:
            whole = isinstance(value, Tensor) and value.shape[:1] == (self.size,)
            return value[start:stop] if whole else value

        kwargs = {name: cut(value) for name, value in self.kwargs.items()}
        return type(self)(tuple(map(cut, self.args)), kwargs, stop - start, cut(self.tokens))

    def holds(self, tensor: Tensor) -> bool:
        """Whether `tensor` is one of the inputs, or a view of one."""
        inputs = (value for value in (*self.args, *self.kwargs.values()) if isinstance(value, Tensor))
        return any(_memory(value) == _memory(tensor) for value in inputs if not value.is_sparse)

    @property
    def can_unpad(self) -> bool:
        """Whether there is padding, and a keyword input besides the mask that it can be cut from."""
        sequences = sum(self._is_sequence(*argument) for argument in self.kwargs.items())
        return self.tokens is not None and not bool(self.tokens.all()) and sequences > 1

    def unpadded(self, row: int) -> Self:
        """The same call on the real tokens of one example."""
        alone = self.rows(row, row + 1)
        assert alone.tokens is not None
        real = alone.tokens[0]
        kwargs = {
            name: value[:, real] if alone._is_sequence(name, value) else value
            for name, value in alone.kwargs.items()
        }
        return type(self)(alone.args, kwargs, 1, alone.tokens[:, real])

    def _is_sequence(self, name: str, value: Any) -> bool:
        if self.tokens is None or not isinstance(value, Tensor) or name.startswith("decoder_"):
            return False
        return value.ndim <= 3 and value.shape[:2] == self.tokens.shape


def _memory(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def read_batch(
    item: Any, *, like: Tensor | None, mask: Callable[[Any], Any] | None
) -> tuple[Batch, Array | None]:
    """Split what a loader gave into inputs and labels, and move the inputs to where the weight `like` is."""
    inputs, labels = _split_labels(item)

    def place(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            value = torch.tensor(np.ascontiguousarray(value))
        if not isinstance(value, Tensor) or like is None:
            return value
        return value.to(like.device, like.dtype if value.is_floating_point() else None)

    kwargs = {name: place(value) for name, value in inputs.items()} if isinstance(inputs, Mapping) else {}
    positional = inputs if isinstance(inputs, tuple | list) else [inputs]
    args = () if kwargs else tuple(map(place, positional))
    first = next((value for value in (*args, *kwargs.values()) if isinstance(value, Tensor)), None)
    if first is None or first.ndim == 0:
        raise InputError(f"A batch must hold a tensor of examples, but this is a {type(item).__name__}.")
    if labels is not None and labels.shape[:1] != first.shape[:1]:
        raise InputError(f"A batch has {len(first)} examples, but labels of shape {labels.shape}.")
    tokens = (
        real_tokens(kwargs) if mask is None else torch.as_tensor(mask(inputs), device=first.device).bool()
    )
    return Batch(args, kwargs, len(first), tokens), labels


def _split_labels(item: Any) -> tuple[Any, Array | None]:
    labels = None
    if isinstance(item, tuple | list):
        if len(item) not in (1, 2):
            raise InputError(
                f"A batch has {len(item)} parts, and it is unclear which are inputs. Give (inputs, labels), "
                "where inputs is a tensor, a tuple of arguments or a dict of keyword arguments."
            )
        item, labels = item[0], item[1] if len(item) == 2 else None
    if isinstance(item, Mapping):
        labels = next((item[name] for name in _LABELS if name in item), labels)
        item = {name: value for name, value in item.items() if name not in _LABELS}
    if isinstance(labels, Tensor):
        labels = (labels.float() if labels.dtype == torch.bfloat16 else labels).numpy(force=True)
    return item, None if labels is None else np.array(labels)


def real_tokens(kwargs: Mapping[str, Any]) -> Tensor | None:
    """Examples x positions, True where the mask among a call's keyword arguments marks no padding."""
    for name in (*_ATTENDED, *_PADDING):
        if isinstance(value := kwargs.get(name), Tensor) and value.ndim == 2:
            return value == 0 if name in _PADDING else value != 0
    return None
