"""The hooks that record a model's layers."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens_torch.probing.axes import first_tensor
from dirichlens_torch.probing.batches import Batch, real_tokens
from dirichlens_torch.probing.families import is_hugging_face, parts_with_own_masks, resized_mask
from dirichlens_torch.probing.layers import default_layers, named_layers
from dirichlens_torch.probing.pooling import AmbiguousAxes, NotPerExample, Pooling, UnknownPadding
from dirichlens_torch.probing.positions import looks_up_positions


class LayerRecorder:
    """Layers that the user named must work; default ones that cannot be read are left out."""

    _batch: Batch
    _pooling: Pooling
    _outputs: dict[str, Tensor]

    def __init__(self, model: nn.Module, names: Sequence[str] | None, *, own_mask: bool) -> None:
        self._model = model
        self._named = names is not None
        self._layers = default_layers(model) if names is None else named_layers(model, names)
        # A user's own mask may leave out tokens that the model must still see.
        self._may_unpad = is_hugging_face(model) and not own_mask
        self._outer_masks: list[Tensor | None] = []
        self._positional: dict[str, bool] = {}
        self._unmasked: dict[str, str] = {}

    @contextmanager
    def attached(self) -> Iterator[None]:
        """The hooks are on the model for this long."""
        if any(isinstance(module, torch.jit.ScriptModule) for module in self._model.modules()):
            raise InputError("TorchScript modules take no hooks. Pass the model as it was before scripting.")
        with ExitStack() as hooks:
            for module in self._model.modules():
                hooks.enter_context(module.register_forward_hook(self._observe, with_kwargs=True))
            for name, module in self._layers.items():
                hooks.enter_context(
                    module.register_forward_hook(partial(self._record, name), with_kwargs=True)
                )
            for module in parts_with_own_masks(self._model):
                hooks.enter_context(module.register_forward_pre_hook(self._enter_part, with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(self._leave_part))
            yield

    def _observe(self, module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        self._pooling.observe(module, (args, kwargs), output)

    def _enter_part(self, _module: nn.Module, _args: Any, kwargs: Mapping[str, Any]) -> None:
        self._outer_masks.append(self._pooling.tokens)
        self._pooling.tokens = real_tokens(kwargs)

    def _leave_part(self, *_call: Any) -> None:
        self._pooling.tokens = self._outer_masks.pop()

    def _record(self, name: str, module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        key, calls = name, 1
        while key in self._outputs:
            calls += 1
            key = f"{name}#{calls}"
        try:
            # Pooled at once, before an in-place ReLU that follows can overwrite the output.
            self._outputs[key] = self._pooling.pool(output)
        except NotPerExample as error:
            if isinstance(error, UnknownPadding):
                if self._may_unpad and self._batch.can_unpad:
                    raise
                self._unmasked[key] = str(error)
            if self._named:
                raise InputError(f"Layer {name!r} cannot be recorded: {error}.") from None
        # A few words may happen to count up, so one batch that does otherwise settles it.
        if self._positional.get(key, True):
            found = looks_up_positions(
                module, first_tensor((args, kwargs)), self._batch, self._pooling.tokens
            )
            if found is not None:
                self._positional[key] = found

    def run(self, batch: Batch) -> list[dict[str, Array]]:
        """Each layer's rows, for consecutive parts of the batch."""
        self._batch, self._outputs = batch, {}
        self._pooling = Pooling(batch.size, batch.tokens, partial(resized_mask, self._model))
        try:
            self._model(*batch.args, **batch.kwargs)
        except AmbiguousAxes:
            smaller = [batch.rows(0, batch.size // 2), batch.rows(batch.size // 2, batch.size)]
        except UnknownPadding:
            smaller = [batch.unpadded(row) for row in range(batch.size)]
        else:
            return [{name: values.numpy(force=True) for name, values in self._outputs.items()}]
        return [part for each in smaller for part in self.run(each)]

    def join(self, parts: list[dict[str, Array]]) -> dict[str, Array]:
        """Stack what `run` gave."""
        joined = {}
        for name in dict.fromkeys(name for part in parts for name in part):
            pieces = [part.pop(name) for part in parts if name in part]
            if self._positional.get(name):
                fault = "is a table of positions, which says nothing of an example"
            elif len(pieces) < len(parts) or len({piece.shape[1] for piece in pieces}) > 1:
                fault = "did not run alike, or at one width, in every batch"
            else:
                joined[name] = np.concatenate(pieces)
                continue
            if self._named:
                raise InputError(f"Layer {name!r} {fault}.")
        if self._named and (idle := [name for name in self._layers if name not in joined]):
            raise InputError(
                f"Layer {idle[0]!r} is never called. Name the module that uses it, or a part of it."
            )
        for name, cause in self._unmasked.items():
            if not self._positional.get(name):
                warnings.warn(
                    f"Layer {name!r} is left out: {cause}. Give batches without padding.", stacklevel=3
                )
        if not joined:
            raise InputError("No layer of the model gives one row per example. Name the layers to record.")
        return joined
