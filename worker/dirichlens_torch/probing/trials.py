"""Trying a model on inputs that its user did not give, and comparing what comes out."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

_Outcome = TypeVar("_Outcome")
# As a share of a row's length. Rounding alone reaches a tenth of this in GPT-2.
_TOLERANCE = 1e-4
_ROUNDINGS = 6


def attempt(trial: Callable[[], _Outcome]) -> _Outcome | None:
    """None if the model rejects the inputs, which it may do with any kind of error."""
    try:
        return trial()
    except Exception:
        return None


def same_randomness(model: nn.Module) -> AbstractContextManager[Any]:
    """Afterwards the model draws the random numbers that it would have drawn without the trials."""
    devices = list({each.device for each in model.parameters() if each.is_cuda})
    return torch.random.fork_rng(devices)


@contextmanager
def same_model(model: nn.Module) -> Iterator[None]:
    """Put the modules' attributes back afterwards. BigBird, for one, rebuilds itself for a short text."""
    # A lazy module must keep the sizes that it has learnt.
    modules = [each for each in model.modules() if not isinstance(each, nn.modules.lazy.LazyModuleMixin)]
    holders: list[dict[str, Any]] = [
        held for each in modules for held in (vars(each), each._modules, each._buffers, each._parameters)
    ]
    before = [dict(held) for held in holders]
    try:
        yield
    finally:
        for held, content in zip(holders, before, strict=True):
            held.clear()
            held.update(content)


def tolerance_of(model: nn.Module) -> float:
    """How far rounding can take two passes apart, given the model's coarsest weights."""
    kinds = {each.dtype for each in model.parameters() if each.is_floating_point() and each.itemsize > 1}
    return max([_TOLERANCE, *(_ROUNDINGS * torch.finfo(kind).eps for kind in kinds)])


def widened(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


def agree(found: Tensor, expected: Tensor, tolerance: float, scale: float = 0) -> bool:
    """Whether they differ by no more than that share of `expected`'s typical size, or of `scale`."""
    if found.shape != expected.shape:
        return False
    found, expected = (widened(each).nan_to_num(0, 0, 0) for each in (found, expected))
    size = max(float(expected.norm()), scale * expected.numel() ** 0.5)
    return float((found - expected).norm()) <= tolerance * size


def overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """Both, cut to the shorter one along each axis."""
    if first.ndim != second.ndim:
        return first, second
    common = tuple(slice(min(sizes)) for sizes in zip(first.shape, second.shape, strict=True))
    return first[common], second[common]
