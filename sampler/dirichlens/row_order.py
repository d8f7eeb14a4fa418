"""Whether labels show that rows which are joined by position are in different orders."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dirichlens.arrays import Array, Indices

_NEARLY_ALL = 0.9


def labellings(labels: Sequence[Array | None]) -> dict[int, Indices]:
    """The distinct ones, each under the place of its first. Equal labels have equal codes in all."""
    import pandas as pd

    known, found = pd.Index([], dtype=object), dict[bytes, tuple[int, Indices]]()
    for place, each in enumerate(labels):
        if each is not None:
            codes, own = pd.factorize(each, use_na_sentinel=False)
            known = known.union(distinct := pd.Index(own, dtype=object), sort=False)
            codes = known.get_indexer(distinct)[codes]
            found.setdefault(codes.tobytes(), (place, codes))
    return dict(found.values())


def out_of_order(labels: Sequence[Array | None]) -> tuple[int, int] | None:
    """The places of two whose rows are in different orders, or are different examples."""
    pairs = combinations(labellings(labels).items(), 2)
    return next(((first, second) for (first, a), (second, b) in pairs if _reordered(a, b)), None)


def _reordered(a: Indices, b: Indices) -> bool:
    """Whether these are the same labels in other places, and not a few corrections or another scheme."""
    sizes, other_sizes = (np.sort(np.unique(each, return_counts=True)[1]) for each in (a, b))
    equally_many = np.array_equal(sizes, other_sizes)
    if min(np.isin(a, b).mean(), np.isin(b, a).mean()) >= _NEARLY_ALL:
        return equally_many or bool(np.mean(a == b) < _NEARLY_ALL)
    # Under other names, classes of the same sizes must each hold the same rows.
    return equally_many and len(np.unique(a * (b.max() + 1) + b)) > len(sizes)
