"""The tokens or patches that the layers of one forward pass have in common, as rows."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np
from torch import Tensor
from torch.nn import functional

from dirichlens.arrays import Array
from dirichlens_torch.probing.activations import Activations, made_of, take
from dirichlens_torch.probing.pooling import Output
from dirichlens_torch.probing.trials import widened


def token_rows(outputs: Mapping[str, Output], *, skip_first: bool) -> Activations:
    """Of sequences, those of the commonest length. Or of feature maps, where those are more."""
    sequences = {name: real for name, (_, real) in outputs.items() if real is not None}
    maps = {
        name: values for name, (values, _) in outputs.items() if values.ndim in (4, 5) and _cells(values) > 1
    }
    if len(maps) > len(sequences):
        return _patches(maps)
    lengths = {name: tuple(real.sum(1).tolist()) for name, real in sequences.items()}
    votes = Counter(lengths.values())
    usual = max(votes, key=lambda each: (votes[each], sum(each)), default=())
    rows = {name: outputs[name].values[real] for name, real in sequences.items() if lengths[name] == usual}
    found = _numbered(rows, usual)
    return take(found, np.flatnonzero(found.position)) if skip_first and found.position is not None else found


def _cells(values: Tensor) -> int:
    return values.shape[1:-1].numel()


def _patches(maps: Mapping[str, Tensor]) -> Activations:
    """A patch is a cell of the coarsest map. Finer maps are averaged over it, to have the same rows."""
    coarsest = min(maps.values(), key=_cells)
    shrink: Callable[..., Tensor] = (
        functional.adaptive_avg_pool2d if coarsest.ndim == 4 else functional.adaptive_avg_pool3d
    )
    rows = {
        name: shrink(widened(values).movedim(-1, 1), coarsest.shape[1:-1]).movedim(1, -1).flatten(0, -2)
        for name, values in maps.items()
        if values.ndim == coarsest.ndim
    }
    return _numbered(rows, (_cells(coarsest),) * len(coarsest))


def _positions(lengths: tuple[int, ...]) -> Array:
    return np.array([position for length in lengths for position in range(length)], np.int64)


def _numbered(rows: Mapping[str, Tensor], lengths: tuple[int, ...]) -> Activations:
    known = {"example": np.repeat(np.arange(len(lengths)), lengths), "position": _positions(lengths)}
    return made_of({name: widened(values).numpy(force=True) for name, values in rows.items()}, known)
