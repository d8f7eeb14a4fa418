"""Record the layers of any `nn.Module`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens_torch.probing.batches import read_batch
from dirichlens_torch.probing.families import showing_every_patch
from dirichlens_torch.probing.recorder import LayerRecorder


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
    recorder = LayerRecorder(model, layers, own_mask=mask is not None)
    weight = next((value for value in model.parameters() if value.is_floating_point()), None)
    parts: list[dict[str, Array]] = []
    labels = []
    with _evaluating(model), showing_every_patch(model), recorder.attached():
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
        # Compiled code skips hooks that came after it. Until the compiler's slow import, there is none.
        eagerly = (
            torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
        )
        with eagerly, torch.no_grad():
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
        # Parents come first, so that a frozen part of a training model ends up frozen again.
        for module, training in modes:
            module.train(training)
