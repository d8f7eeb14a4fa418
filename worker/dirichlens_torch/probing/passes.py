"""The hooks that show what each layer gives in a forward pass, and which masks the model passes around."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from dirichlens.errors import InputError
from dirichlens_torch.probing.axes import UnitAxes, Units
from dirichlens_torch.probing.batches import Batch, is_whole
from dirichlens_torch.probing.loaders import positional_names
from dirichlens_torch.probing.masks import named_mask

_OWN_MASKS = ("attention_mask", "key_padding_mask", "src_key_padding_mask", "tgt_key_padding_mask")


class Call(NamedTuple):
    """One call of a layer."""

    key: str
    """The layer's name, with "#2" for its second call."""
    values: Tensor | None
    """Its output, which the model may overwrite later."""
    units: Units | None
    packed: Tensor | None
    """The real positions of a packed sequence."""
    own_masks: list[Tensor]
    """Those that it, or a module around or inside it, received. The nearest comes first."""
    earlier_masks: list[Tensor]
    """From the `padding_idx` of embeddings that ran before it."""


class Passes:
    """Runs a model, and hands on its layers' calls."""

    def __init__(self, model: nn.Module, layers: Mapping[str, nn.Module]) -> None:
        self.model, self.layers = model, layers
        self.masks: list[Tensor] = []
        """All that modules received in the last pass, as examples x positions that are True where real."""
        self._begin(0, (), lambda _: None, None)

    def _begin(
        self, size: int, wanted: Container[str], take: Callable[[Call], None], axes: UnitAxes | None
    ) -> None:
        self._size, self._wanted, self._take, self._axes = size, wanted, take, axes
        self._calls: Counter[str] = Counter()
        self._around: list[Tensor | None] = []
        self._looked_up: list[Tensor] = []
        self._entered: dict[str, list[tuple[list[Tensor], int]]] = {}
        self.masks = []

    def run(
        self,
        batch: Batch,
        wanted: Container[str] = (),
        take: Callable[[Call], None] = lambda _: None,
        *,
        with_units: bool = False,
    ) -> Any:
        """Give the calls of the `wanted` layers to `take`, and return what the model returns."""
        self._begin(batch.size, wanted, take, UnitAxes() if with_units else None)
        args, kwargs = batch.arguments()
        return self.model(*args, **kwargs)

    @contextmanager
    def attached(self) -> Iterator[None]:
        """The hooks are on the model for this long."""
        if any(isinstance(module, torch.jit.ScriptModule) for module in self.model.modules()):
            raise InputError("TorchScript modules take no hooks. Pass the model as it was before scripting.")
        with ExitStack() as hooks:

            def hook(module: nn.Module, before: Any, after: Any) -> None:
                if before is not None:
                    hooks.enter_context(module.register_forward_pre_hook(before, with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(after, with_kwargs=True))

            for module in self.model.modules():
                hook(module, None, self._observe)
            for name, module in self.layers.items():
                hook(module, partial(self._enter_layer, name), partial(self._leave_layer, name))
            names: dict[Any, list[str]] = {}
            for module in self.model.modules():
                kind = getattr(module.forward, "__func__", module.forward)
                known = names[kind] = names[kind] if kind in names else positional_names(module)
                if any(name in _OWN_MASKS for name in known):
                    hook(module, partial(self._enter_masked, known), self._leave_masked)
            yield

    def _observe(self, module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        if self._axes is not None:
            self._axes.observe(module, next(tensors_in((args, kwargs)), None), next(tensors_in(output), None))
        if isinstance(module, nn.Embedding) and module.padding_idx is not None:
            ids = next(tensors_in((args, kwargs)), None)
            if ids is not None and ids.ndim == 2 and is_whole(ids):
                real = (ids != module.padding_idx).cpu()
                self._looked_up.append(real.T if real.shape[1] == self._size != len(real) else real)
                self.masks += self._looked_up[-1:] * (self._size in real.shape)

    def _enter_masked(self, names: list[str], _module: nn.Module, args: Any, kwargs: Any) -> None:
        given = dict(zip(names, args, strict=False)) | kwargs
        name = next((name for name in _OWN_MASKS if getattr(given.get(name), "ndim", 0) == 2), None)
        real = None if name is None else named_mask(name, given[name])
        if real is not None:
            self.masks += [real] * (len(real) == self._size)
            # A module that takes an image beside its text says nothing of the layers that see the image.
            data = [value for value in given.values() if isinstance(value, Tensor) and value.ndim > 1]
            if all(real.shape[1] in value.shape[:2] for value in data):
                return self._around.append(real)
        return self._around.append(None)

    def _leave_masked(self, *_call: Any) -> None:
        self._around.pop()

    def _enter_layer(self, name: str, _module: nn.Module, args: Any, kwargs: Any) -> None:
        if name in self._wanted:
            dictionaries = [each for each in (*args, kwargs, *kwargs.values()) if isinstance(each, Mapping)]
            self._entered.setdefault(name, []).append((list(tensors_in(dictionaries)), len(self._looked_up)))

    def _leave_layer(self, name: str, _module: nn.Module, _args: Any, _kwargs: Any, output: Any) -> None:
        if name not in self._wanted:
            return
        given, earlier = self._entered[name].pop()
        self._calls[name] += 1
        key = name if self._calls[name] == 1 else f"{name}#{self._calls[name]}"
        own = [each for each in (*self._around[::-1], *self._looked_up[earlier:]) if each is not None]
        real, units = None, None
        if (packed := _packed(output)) is not None:
            output, lengths = pad_packed_sequence(packed, batch_first=True)
            real, units = torch.arange(output.shape[1]) < lengths[:, None], Units(-1, sure=True)
        values = activations_in(output, given)
        if values is not None and units is None and self._axes is not None:
            units = self._axes.of(values)
        self._take(Call(key, values, units, real, own, self._looked_up[:earlier]))


def tensors_in(parts: Any) -> Iterator[Tensor]:
    if isinstance(parts, Tensor):
        yield parts
    elif isinstance(parts, Mapping | tuple | list):
        for part in parts.values() if isinstance(parts, Mapping) else parts:
            yield from tensors_in(part)


def activations_in(output: Any, given: list[Tensor]) -> Tensor | None:
    """A module puts its output first among several things, but last in a dictionary that it passes on."""
    if isinstance(output, Mapping):
        own = [value for value in output.values() if isinstance(value, Tensor)]
        new = [value for value in own if not any(value is each for each in given)]
        if len(new) < len(own):
            output = [*new[::-1], *own[::-1]]
    found = [value for value in tensors_in(output) if not is_whole(value)]
    return next((value for value in found if value.ndim), found[0] if found else None)


def _packed(output: Any) -> PackedSequence | None:
    if isinstance(output, PackedSequence):
        return output
    return _packed(output[0]) if isinstance(output, tuple) and output else None
