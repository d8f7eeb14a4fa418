"""The hooks that record a model's layers."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from dirichlens.errors import InputError
from dirichlens.options import Options, TokenPool, TokenRows
from dirichlens_torch.probing.activations import Activations, join, made_of
from dirichlens_torch.probing.axes import first_tensor
from dirichlens_torch.probing.batches import Batch, real_tokens
from dirichlens_torch.probing.families import is_hugging_face, parts_with_own_masks, resized_mask
from dirichlens_torch.probing.layers import default_layers, named_layers
from dirichlens_torch.probing.pooling import AmbiguousAxes, NotPerExample, Output, Pooling, UnknownPadding
from dirichlens_torch.probing.positions import looks_up_positions
from dirichlens_torch.probing.token_rows import token_rows, weigh_first_token


class RowOptions(Options):
    """As in `extract`."""

    pool: TokenPool = "mean"
    skip_first_token: bool = False
    max_token_rows: TokenRows | None = None
    seed: int = Field(0, ge=0, lt=2**63)


class LayerRecorder:
    """Layers that the user named must work; default ones that cannot be read are left out."""

    _batch: Batch
    _pooling: Pooling
    _outputs: dict[str, Output]

    def __init__(
        self, model: nn.Module, names: Sequence[str] | None, rows: RowOptions, *, own_mask: bool
    ) -> None:
        self._model, self._rows = model, rows
        self.notices: dict[str, list[str]] = {}
        """About each layer's first token."""
        self._other_tokens: set[str] = set()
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
            self._keep(key, self._pooling.read(output))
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

    def _keep(self, key: str, output: Output) -> None:
        """Pooled or copied at once, before an in-place ReLU that follows can overwrite it."""
        pool, skip = self._rows.pool, self._rows.skip_first_token
        exposed = pool in ("mean", "tokens") and not skip and key not in self.notices
        if exposed and (said := weigh_first_token(output)) is not None:
            self.notices[key] = said
        whole = pool == "tokens"
        self._outputs[key] = (
            Output(output.values.clone(), output.real)
            if whole
            else Output(output.pooled(pool, skip_first=skip))
        )

    def _collected(self) -> Activations:
        outputs, self._outputs = self._outputs, {}
        if self._rows.pool != "tokens":
            layers = {name: output.values.numpy(force=True) for name, output in outputs.items()}
            return made_of(layers, {"example": np.arange(self._batch.size)})
        rows = token_rows(outputs, skip_first=self._rows.skip_first_token)
        if self._named and (odd := [name for name in outputs if name not in rows]):
            raise InputError(
                f"Layer {odd[0]!r} has no tokens, or other ones than the rest. Record it by itself."
            )
        self._other_tokens |= {
            name for name in outputs.keys() - rows if outputs[name].values[0, ..., 0].numel() > 1
        }
        return rows

    def run(self, batch: Batch, first: int) -> list[Activations]:
        """The rows of consecutive parts of the batch, whose first example has that number."""
        self._batch, self._outputs = batch, {}
        self._pooling = Pooling(batch.size, batch.tokens, partial(resized_mask, self._model))
        try:
            self._model(*batch.args, **batch.kwargs)
        except AmbiguousAxes:
            smaller = [batch.rows(0, batch.size // 2), batch.rows(batch.size // 2, batch.size)]
        except UnknownPadding:
            smaller = [batch.unpadded(row) for row in range(batch.size)]
        else:
            rows = self._collected()
            rows.example += first
            return [rows]
        starts = accumulate((each.size for each in smaller), initial=first)
        return [part for each, start in zip(smaller, starts, strict=False) for part in self.run(each, start)]

    def join(self, parts: list[Activations]) -> Activations:
        """Stack what `run` gave."""
        for name in dict.fromkeys(name for part in parts for name in part):
            widths = [part[name].shape[1] for part in parts if name in part]
            if self._positional.get(name):
                fault = "is a table of positions, which says nothing of an example"
            elif len(widths) < len(parts) or len(set(widths)) > 1:
                fault = "did not run alike, or at one width, in every batch"
            else:
                continue
            parts[0].pop(name, None)
            if self._named:
                raise InputError(f"Layer {name!r} {fault}.")
        joined = join(parts)
        if self._named and (idle := [name for name in self._layers if name not in joined]):
            raise InputError(
                f"Layer {idle[0]!r} is never called. Name the module that uses it, or a part of it."
            )
        causes = dict.fromkeys(
            sorted(self._other_tokens), "its tokens are not the other layers'. Record it by itself"
        )
        causes |= {name: f"{cause}. Give batches without padding" for name, cause in self._unmasked.items()}
        for name, cause in causes.items():
            if not self._positional.get(name):
                warnings.warn(f"Layer {name!r} is left out: {cause}.", stacklevel=4)
        if not joined:
            wanted = "tokens or patches" if self._rows.pool == "tokens" else "one row per example"
            raise InputError(f"No layer of the model gives {wanted}. Name the layers to record.")
        return joined
