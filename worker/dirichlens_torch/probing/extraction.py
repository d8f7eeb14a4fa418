"""Record the layers of any `nn.Module`."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.options import MAX_TOKEN_ROWS, TokenPool
from dirichlens.readers.source import listing
from dirichlens.tokens import EvenSample
from dirichlens_torch.probing.activations import Activations, take
from dirichlens_torch.probing.batches import Batch, read_batch
from dirichlens_torch.probing.families import showing_every_patch
from dirichlens_torch.probing.precision import exact_convolutions
from dirichlens_torch.probing.recorder import LayerRecorder, RowOptions

_SLACK = 1.25
"""How far the rows in memory may exceed the sample before they are thinned."""


def extract(
    model: nn.Module,
    batches: Iterable[Any] | Tensor | Mapping[str, Any],
    layers: Sequence[str] | None = None,
    *,
    mask: Callable[[Any], Any] | None = None,
    pool: TokenPool = "mean",
    skip_first_token: bool = False,
    max_token_rows: int = MAX_TOKEN_ROWS,
    seed: int = 0,
) -> Activations:
    """Run `model` over `batches` once, and return each layer's output with a row per example or per token.

    A batch is its inputs or a pair (inputs, labels); inputs are a tensor, a tuple of arguments or a dict of
    keyword arguments. `layers` are names from `model.named_modules()`, by default the repeated blocks and the
    weighted layers outside them. A module's second call in a pass is recorded as "name#2", and so on.

    Feature maps are averaged over space, and sequences over the tokens that are not padding. Padding is known
    from an `attention_mask` or a key padding mask among the inputs, from an embedding's `padding_idx`, or
    from `mask(inputs)`, which returns True for the real tokens. The model is left as it was.

    `pool` may take the "first" or the "last" token instead. With "tokens" each token or patch is a row, and
    `max_token_rows` of them are drawn evenly, by the `seed`. `skip_first_token` leaves each example's first
    out of the mean or out of the rows. A warning says when that one outweighs the others.
    """
    rows = RowOptions.checked(
        pool=pool, skip_first_token=skip_first_token, max_token_rows=max_token_rows, seed=seed
    )
    activations, notices = record(model, batches, [layers] if isinstance(layers, str) else layers, rows, mask)
    if heavy := [name for name in activations if notices.get(name)]:
        warnings.warn(f"In {listing(heavy)}: {notices[heavy[0]][0]}", stacklevel=2)
    if not len(activations.example):
        raise InputError("Without the first tokens there are none left.")
    return activations


def record(
    model: nn.Module,
    batches: Iterable[Any] | Tensor | Mapping[str, Any],
    layers: Sequence[str] | None,
    rows: RowOptions,
    mask: Callable[[Any], Any] | None = None,
) -> tuple[Activations, dict[str, list[str]]]:
    """With each layer's notices."""
    if isinstance(batches, Tensor | np.ndarray | Mapping):
        batches = [batches]
    recorder = LayerRecorder(model, layers, rows, own_mask=mask is not None)
    weight = next((value for value in model.parameters() if value.is_floating_point()), None)
    most = rows.max_token_rows if rows.pool == "tokens" else None
    sample, seen, held = EvenSample(most or 0, rows.seed), 0, 0
    parts: list[Activations] = []
    with _evaluating(model), showing_every_patch(model), recorder.attached():
        for item in batches:
            batch, labels = read_batch(item, like=weight, mask=mask)
            for part in recorder.run(batch, seen) if batch.size else ():
                part.labels = None if labels is None else _of_rows(labels, part, seen, batch)
                parts.append(take(part, sample.offer(part.example, part.position)) if most else part)
                held += len(parts[-1].example)
            seen += batch.size
            if most and held > _SLACK * most:
                held = _thin(parts, sample)
    if not parts:
        raise InputError("There are no examples in the batches. A generator can be read only once.")
    if most:
        _thin(parts, sample)
    if len({part.labels is None for part in parts}) > 1:
        raise InputError("Some batches have labels and others have none.")
    # A language model's labels are its padded tokens, which describe no example as a whole.
    if len({part.labels.shape[1:] for part in parts if part.labels is not None}) > 1:
        parts[0].labels = None
    return recorder.join(parts), recorder.notices


def _of_rows(labels: Array, part: Activations, first: int, batch: Batch) -> Array:
    """A token has its example's label, unless the batch has one for each token."""
    example = part.example - first
    if part.position is None:
        return np.asarray(labels[example])
    length = part.position.max(initial=0) + 1
    real = np.ones((batch.size, length), bool) if batch.tokens is None else batch.tokens.numpy(force=True)
    if labels.shape != real.shape or length > real.shape[1]:
        return np.asarray(labels[example])
    return np.asarray(labels[example, np.argsort(~real, axis=1, kind="stable")[example, part.position]])


def _thin(parts: list[Activations], sample: EvenSample) -> int:
    """Drop the rows that later ones have pushed out of the sample, and count the others."""
    for at, part in enumerate(parts):
        parts[at] = take(part, sample.holds(part.example, part.position))
    return len(sample.lots)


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
        with eagerly, torch.no_grad(), exact_convolutions():
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
        # Parents come first, so that a frozen part of a training model ends up frozen again.
        for module, training in modes:
            module.train(training)
