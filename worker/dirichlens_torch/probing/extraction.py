"""Record the layers of any `nn.Module`."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from torch import Tensor, nn

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.options import MAX_TOKEN_ROWS, TokenPool
from dirichlens.token_array import of_tokens
from dirichlens.tokens import EXAMPLES_TO_WEIGH
from dirichlens_torch.probing.activations import Activations
from dirichlens_torch.probing.batches import Batch
from dirichlens_torch.probing.loaders import read_batches
from dirichlens_torch.probing.norms import EXAMPLES_TO_MEASURE, measure_norms, unmeasured_norms
from dirichlens_torch.probing.recorder import LayerRecorder, RowOptions
from dirichlens_torch.probing.ways import Batching


def extract(
    model: nn.Module,
    batches: Iterable[Any] | Tensor | Mapping[str, Any],
    layers: Sequence[str] | None = None,
    *,
    mask: Callable[[Any], Any] | None = None,
    pool: TokenPool = "mean",
    skip_first_token: bool | None = None,
    max_token_rows: int = MAX_TOKEN_ROWS,
    seed: int = 0,
    batching: Batching = "auto",
) -> Activations:
    """Run `model` over `batches`, and return each layer's output with a row per example or per token.

    A batch is its inputs or a pair (inputs, labels); inputs are a tensor, a tuple of arguments or a dict.
    `layers` are names from `model.named_modules()`, by default the repeated blocks and the modules with
    weights outside them. A module's second call in a pass is recorded as "name#2", and so on.

    Feature maps are averaged over space, and sequences over the tokens that are not padding. Padding is found
    from the inputs and from what the model does with them, or from `mask(inputs)`, which returns True for the
    real tokens. An example gets the row that it has alone and unpadded: a few are run so, and the batches are
    rearranged where that takes it. With `batching="together"` they are taken as they are, and with "alone"
    every example is run by itself. The model is left as it was.

    `pool` may take the "first" or the "last" token instead. With "tokens" each token or patch is a row, and
    `max_token_rows` of them are drawn evenly, by the `seed`. `skip_first_token` leaves each example's first
    out of the mean or out of the rows. By default that is done, with a warning, where it dwarfs the others.
    """
    options = RowOptions.checked(
        pool=pool,
        skip_first_token=skip_first_token,
        max_token_rows=max_token_rows,
        seed=seed,
        batching=batching,
    )
    recorder = LayerRecorder(model, [layers] if isinstance(layers, str) else layers, options)
    read = read_batches(model, batches, mask)
    if unmeasured_norms(model):
        first, read = _look_ahead(read, EXAMPLES_TO_MEASURE)
        measure_norms(model, first)
    with recorder.attached():
        if recorder.skips_first is None:
            first, read = _look_ahead(read, EXAMPLES_TO_WEIGH)
            recorder.weigh_first_token(first)
        activations = recorder.record(read)
    for notice in recorder.notices:
        warnings.warn(notice, stacklevel=2)
    if not len(activations.example):
        raise InputError("Without the first tokens there are none left.")
    if (attributes := activations.attributes) or activations.position is not None:
        marked = of_tokens(list(activations.values()), activations.example, activations.position, attributes)
        activations.update(zip(list(activations), marked, strict=True))
    return activations


def _look_ahead(
    batches: Iterator[tuple[Batch, Array | None]], examples: int
) -> tuple[list[Batch], Iterator[tuple[Batch, Array | None]]]:
    """The batches that hold the first examples, and all of them again from the start."""
    first = []
    for batch, labels in batches:
        first.append((batch.copied(), labels))
        if sum(each.size for each, _ in first) >= examples:
            break
    return [batch for batch, _ in first], chain(first, batches)
