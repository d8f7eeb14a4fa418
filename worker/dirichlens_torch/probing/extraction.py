"""Record the layers of any `nn.Module`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens_torch.probing.batches import Batch, read_batch
from dirichlens_torch.probing.layers import default_layers, named_layers
from dirichlens_torch.probing.pooling import AmbiguousAxes, NotPerExample, SeenAxes, shows_layout


class Activations(dict[str, Array]):
    """An examples x units array for each layer, in the order that the layers ran."""

    labels: Array | None = None
    """The batches' labels, row for row, if they had any."""


def extract(
    model: nn.Module,
    batches: Iterable[Any] | Tensor | Mapping[str, Any],
    layers: Sequence[str] | None = None,
    *,
    mask: Callable[[Any], Any] | None = None,
) -> Activations:
    """Run `model` over `batches` once, and return each layer's output with one row per example.

    A batch is its inputs or a pair (inputs, labels); inputs are a tensor, a tuple of arguments or a dict of
    keyword arguments. `layers` are names from `model.named_modules()`, by default the repeated blocks and the
    weighted layers outside them. A module's second call in a pass is recorded as "name#2", and so on.

    Feature maps are averaged over space, and sequences over the tokens that are not padding. Padding is known
    from an `attention_mask` or a key padding mask among the inputs, from an embedding's `padding_idx`, or
    from `mask(inputs)`, which returns True for the real tokens. The model is left as it was.
    """
    if isinstance(layers, str):
        layers = [layers]
    if isinstance(batches, Tensor | np.ndarray | Mapping):
        batches = [batches]
    recorder = _Recorder(model, layers)
    weight = next((value for value in model.parameters() if value.is_floating_point()), None)
    parts: list[dict[str, Array]] = []
    labels = []
    with _evaluating(model), recorder.attached():
        for item in batches:
            batch, batch_labels = read_batch(item, like=weight, mask=mask)
            if batch.size:
                parts.extend(recorder.run(batch))
                labels.append(batch_labels)
    if not parts:
        raise InputError("There are no examples in the batches. A generator can be read only once.")
    activations = Activations(recorder.join(parts))
    if (known := [part for part in labels if part is not None]) and len(known) < len(labels):
        raise InputError("Some batches have labels and others have none.")
    # A language model's labels are its padded tokens, which describe no example as a whole.
    if known and len({part.shape[1:] for part in known}) == 1:
        activations.labels = np.concatenate(known)
    return activations


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    modes = [(module, module.training) for module in model.modules()]
    fast_path = torch.backends.mha.get_fastpath_enabled()
    # The fused transformer kernels skip their submodules' hooks, and pass nested tensors between layers.
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        model.eval()
        with torch.no_grad():
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
        # Parents come first, so that a frozen part of a training model ends up frozen again.
        for module, training in modes:
            module.train(training)


class _Recorder:
    """The hooks. Layers that the user named must work; default ones that cannot be read are left out."""

    def __init__(self, model: nn.Module, names: Sequence[str] | None) -> None:
        self.model = model
        self.named = names is not None
        self.layers = default_layers(model) if names is None else named_layers(model, names)
        self.layout = SeenAxes(0, None)
        self.outputs: dict[str, Tensor] = {}

    @contextmanager
    def attached(self) -> Iterator[None]:
        if any(isinstance(module, torch.jit.ScriptModule) for module in self.model.modules()):
            raise InputError("TorchScript modules take no hooks. Pass the model as it was before scripting.")
        with ExitStack() as hooks:
            for module in filter(shows_layout, self.model.modules()):
                hooks.enter_context(module.register_forward_hook(lambda *call: self.layout.observe(*call)))
            for name, module in self.layers.items():
                hooks.enter_context(module.register_forward_hook(partial(self._record, name)))
            yield

    def _record(self, name: str, _module: nn.Module, _inputs: Any, output: Any) -> None:
        key, calls = name, 1
        while key in self.outputs:
            calls += 1
            key = f"{name}#{calls}"
        try:
            # Pooled at once, before an in-place ReLU that follows can overwrite the output.
            self.outputs[key] = self.layout.pool(output)
        except NotPerExample as error:
            if self.named:
                raise InputError(f"Layer {name!r} cannot be recorded: {error}.") from None

    def run(self, batch: Batch) -> list[dict[str, Array]]:
        self.layout, self.outputs = SeenAxes(batch.size, batch.tokens), {}
        try:
            self.model(*batch.args, **batch.kwargs)
        except AmbiguousAxes:
            half = batch.size // 2
            return self.run(batch.rows(0, half)) + self.run(batch.rows(half, batch.size))
        return [{name: values.numpy(force=True) for name, values in self.outputs.items()}]

    def join(self, parts: list[dict[str, Array]]) -> dict[str, Array]:
        joined = {}
        for name in dict.fromkeys(name for part in parts for name in part):
            pieces = [part.pop(name) for part in parts if name in part]
            if len(pieces) == len(parts) and len({piece.shape[1] for piece in pieces}) == 1:
                joined[name] = np.concatenate(pieces)
            elif self.named:
                raise InputError(f"Layer {name!r} did not run alike, or at one width, in every batch.")
        if self.named and (idle := [name for name in self.layers if name not in joined]):
            raise InputError(
                f"Layer {idle[0]!r} is never called. Name the module that uses it, or a part of it."
            )
        if not joined:
            raise InputError("No layer of the model gives one row per example. Name the layers to record.")
        return joined
