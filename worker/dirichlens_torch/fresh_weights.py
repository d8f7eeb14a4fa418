"""The untrained twin of a model, which shows how much of a layer's structure is not due to training."""

import copy
import inspect
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from dirichlens.errors import InputError
from dirichlens.options import whole_number
from dirichlens_torch.probing.norms import mark_unmeasured

Model = TypeVar("Model", bound=nn.Module)

_INITIALISERS = (
    *("reset_parameters", "_reset_parameters", "init_weights", "_init_weights"),
    *("initialize_weights", "_initialize_weights"),
)
_ALWAYS_RANDOM = (nn.Linear, nn.modules.conv._ConvNd)
_MOST_NAMED = 5


def untrained(model: Model, seed: int = 0, *, keep: Sequence[str] = ()) -> Model:
    """A copy of `model` with fresh weights, as a control. The model itself is unchanged.

    A transformers model starts as its class would build it. Any other module is initialised by its
    `reset_parameters` or `init_weights`, after the modules inside it. A parameter or buffer that none of
    these sets is refused, since it may hold what was learnt. `keep` names those that training never changes,
    such as a table of positions, and takes patterns such as "*.mean".

    Batch norm's statistics are measured on the first examples that `extract` shows to the copy.
    """
    seed, keep = whole_number("seed", seed), [keep] if isinstance(keep, str) else keep
    for name, value in model.state_dict(keep_vars=True).items():
        if isinstance(value, nn.UninitializedParameter | nn.UninitializedBuffer):
            raise InputError(f"{name} has no shape yet. Run the model once before you make its control.")
        whole = isinstance(value, nn.Parameter) and not (value.is_floating_point() or value.is_complex())
        if whole or "_packed_params" in name or getattr(value, "is_quantized", False):
            raise InputError(f"{name} is quantised. Make the control from the unquantised model.")
    fresh = copy.deepcopy(model)
    with torch.no_grad(), _seeded(seed, fresh):
        for _, value in list(_learnable(fresh)):
            value.fill_(torch.nan)
            value.grad = None
        _initialise(fresh)
        before, unset = dict(_learnable(model)), []
        for name, value in _learnable(fresh):
            if any(fnmatchcase(name, pattern) for pattern in keep):
                value.copy_(before.get(name, value))
            elif value.isnan().any() or _was_loaded_again(fresh, name, value, before.get(name)):
                unset.append(name)
    if unset:
        more = f" and {len(unset) - _MOST_NAMED} more" if len(unset) > _MOST_NAMED else ""
        raise InputError(
            f"Nothing in the model says how to initialise {', '.join(unset[:_MOST_NAMED])}{more}, so the "
            "copy could still hold what was learnt. Give their module a reset_parameters() method. "
            f"If training never changes them, name them, as in keep=[{unset[0]!r}]."
        )
    mark_unmeasured(fresh)
    return fresh


@contextmanager
def _seeded(seed: int, model: nn.Module) -> Iterator[None]:
    """The seed is scrambled, so that seed 0 does not repeat the start of a model trained under seed 0."""
    devices = {value.device for value in model.parameters() if value.is_cuda}
    generators = [torch.default_generator, *(torch.cuda.default_generators[each.index] for each in devices)]
    with torch.random.fork_rng(devices=list(devices)):
        for generator in generators:
            generator.manual_seed(int(np.random.SeedSequence([seed, 7]).generate_state(1, np.uint64)[0]))
        yield


def _learnable(model: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """Every parameter, and the buffers that a checkpoint would hold, other than masks and indices."""
    yield from model.named_parameters()
    saved = model.state_dict()
    for name, value in model.named_buffers():
        if name in saved and value.is_floating_point() and not _is_mask(value):
            yield name, value


def _is_mask(value: Tensor) -> bool:
    return bool(((value == 0) | (value == 1) | value.isinf()).all())


def _initialise(module: nn.Module, *, built: bool = False) -> None:
    """Inner modules go first and earlier ones last, so that a tied weight starts as its first owner's.

    Inside a transformers model that was `built`, only what the user has added is left to do.
    """
    transformers = sys.modules.get("transformers")
    if buildable := bool(transformers and isinstance(module, transformers.PreTrainedModel)):
        _build_again(module)
    for child in reversed(list(module.children())):
        if not (built or buildable) or any(value.isnan().any() for _, value in _learnable(child)):
            _initialise(child, built=built or buildable)
    if buildable:
        return
    with parametrize.cached():
        for method in filter(callable, (getattr(module, name, None) for name in _INITIALISERS)):
            parameters = inspect.signature(method).parameters.values()
            needed = [
                each for each in parameters if each.default is each.empty and each.kind < each.VAR_POSITIONAL
            ]
            if not needed:
                method()
            elif len(needed) == 1 and needed[0].name in ("m", "module", "layer"):
                for inner in reversed(list(module.modules())):
                    method(inner)
        computed = {name: getattr(module, name) for name in getattr(module, "parametrizations", ())}
    for name, value in computed.items():
        setattr(module, name, value)  # Under weight norm, this sets the parameters that it is computed from.


def _build_again(model: Any) -> None:
    """Its `init_weights` would skip what was loaded, and knows nothing of what its constructor draws."""
    try:
        built = type(model)(copy.deepcopy(model.config)).state_dict()
    except TypeError as error:
        raise InputError(f"{type(model).__name__} cannot be built from its configuration: {error}") from error
    for name, value in model.state_dict().items():
        if name in built and built[name].shape == value.shape:
            value.copy_(built[name])


def _was_loaded_again(model: nn.Module, name: str, value: Tensor, before: Tensor | None) -> bool:
    """In some libraries, `init_weights` reads a checkpoint."""
    owner, _, own_name = name.rpartition(".")
    drawn = own_name == "weight" and isinstance(model.get_submodule(owner), _ALWAYS_RANDOM)
    return drawn and before is not None and torch.equal(value, before) and not _is_mask(value)
