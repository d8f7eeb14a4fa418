"""The forms that a batch comes in, reduced to one."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, count
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens_torch.probing.batches import Batch, Slot, is_texts, rebuilt
from dirichlens_torch.probing.joined import names_edges, taken_apart
from dirichlens_torch.probing.masks import is_causal

_LABELS = ("labels", "label")
_TEXTS_AT_ONCE = 32


def read_batches(
    model: nn.Module, batches: Any, mask: Callable[[Any], Any] | None = None
) -> Iterator[tuple[Batch, Array | None]]:
    """Each batch that has examples, on the model's device, and its labels."""
    if isinstance(batches, Tensor | np.ndarray | Mapping):
        batches = [batches]
    elif is_texts(batches):
        batches = [batches[at : at + _TEXTS_AT_ONCE] for at in range(0, len(batches), _TEXTS_AT_ONCE)]
    weight = next((value for value in model.parameters() if value.is_floating_point()), None)
    for item in batches:
        given, labels = _split_labels(item)
        given = _tokenised(model, given) if is_texts(given) else given
        inputs: dict[str, Tensor] = {}
        form = _slotted_call(model, given, inputs, weight)
        # A diffusion model's one timestep may come first, or a graph's edges.
        many = [each for name, each in inputs.items() if each.numel() != 1 and not names_edges(name)]
        first = next(chain(many, (value for value in inputs.values() if value.ndim)), None)
        if first is None:
            raise InputError(f"A batch must hold a tensor of examples, but this is a {type(item).__name__}.")
        if not len(first):
            continue
        chosen = None if mask is None else torch.as_tensor(mask(given)).bool().cpu()
        whole = Batch(form, inputs, len(first), dict(_example_axes(inputs, first)), {}, chosen)
        for batch, own in taken_apart(whole, labels):
            if own is not None and own.shape[:1] != (batch.size,):
                raise InputError(f"A batch has {batch.size} examples, but labels of shape {own.shape}.")
            yield batch, own


def _example_axes(inputs: Mapping[str, Tensor], first: Tensor) -> Iterator[tuple[str, int]]:
    """The first axis, or the second, as in a recurrent layer's starting state."""
    for name, value in inputs.items():
        if value is not first and is_causal(name, value):
            continue
        if value.shape[:1] == (len(first),):
            yield name, 0
        elif value.ndim == 3 and value.shape[1] == len(first):
            yield name, 1


def _tokenised(model: Any, texts: Iterable[str]) -> Any:
    """By the model's own means, which a SentenceTransformer has."""
    if not hasattr(model, "preprocess"):
        raise InputError("A batch must hold a tensor of examples, but this is text. Tokenise it first.")
    prompt = getattr(model, "prompts", {}).get(getattr(model, "default_prompt_name", None))
    return model.preprocess(list(texts), **({"prompt": prompt} if prompt else {}))


def parameters_of(module: nn.Module) -> Mapping[str, inspect.Parameter]:
    """Those of its `forward`, or of the module that it wraps."""
    while isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        module = module.module
    try:
        return inspect.signature(getattr(module, "_orig_mod", module).forward).parameters
    except ValueError:  # A built-in function has no signature.
        return {}


def positional_names(module: nn.Module) -> list[str]:
    return [name for name, each in parameters_of(module).items() if each.kind < each.VAR_POSITIONAL]


def _takes_dictionary(model: nn.Module, given: Mapping[str, Any]) -> bool:
    """Whether the dictionary is itself the one argument that the model needs."""
    parameters = parameters_of(model)
    needed = [name for name in positional_names(model) if parameters[name].default is inspect.Parameter.empty]
    return len(needed) == 1 and needed[0] not in given


def _slotted_call(model: nn.Module, given: Any, inputs: dict[str, Tensor], like: Tensor | None) -> Any:
    """Move the tensors to `inputs`, where the weight `like` is, under the model's names for them."""

    def slotted(name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: slotted(f"{name}.{key}".lstrip("."), part) for key, part in value.items()}
        if isinstance(value, list) and value and all(type(part) is int for part in value):
            inputs[name] = torch.tensor(value)
            return Slot(name, as_list=True)
        if isinstance(value, list | tuple):
            return rebuilt(value, (slotted(f"{name}.{at}", part) for at, part in enumerate(value)))
        if isinstance(value, np.ndarray):
            value = torch.tensor(np.array(value, order="C", copy=None))
        if not isinstance(value, Tensor):
            return value
        if like is not None:
            value = value.to(like.device, like.dtype if value.is_floating_point() else None)
        inputs[name] = value
        return Slot(name)

    if isinstance(given, Mapping) and not _takes_dictionary(model, given):
        return (), slotted("", given)
    names = chain(positional_names(model), (f"argument {number}" for number in count(1)))
    return tuple(map(slotted, names, given if isinstance(given, tuple | list) else [given])), {}


def _split_labels(item: Any) -> tuple[Any, Array | None]:
    labels = None
    if isinstance(item, tuple | list) and not is_texts(item):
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
