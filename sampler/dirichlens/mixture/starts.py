"""Where chains start. Agreement is evidence only between chains that started far apart."""

import heapq
import math

import numpy as np

from dirichlens.arrays import Indices
from dirichlens.mixture.kernels.bisection import bisect
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import starting_components


def starting_labels(model: Model, chain: int, rng: np.random.Generator) -> Indices:
    """By turns: a few random components as in the paper, too many compact ones, one, some compact ones."""
    match chain % 4:
        case 0:
            return rng.integers(0, starting_components(model.rows), size=(model.rows,), dtype=np.int64)
        case 1:
            return compact_groups(model, min(round(2 * math.sqrt(model.rows)), 256), rng)
        case 2:
            return np.zeros(model.rows, np.int64)
        case _:
            # In few dimensions spare components overlap, and a short chain would not shed them.
            share = np.clip(model.dims / 24, 0.15, 1)
            return compact_groups(model, min(math.ceil(share * math.sqrt(model.rows)), 192), rng)


def compact_groups(model: Model, count: int, rng: np.random.Generator) -> Indices:
    """Bisecting k-means: split the largest group until there are `count`."""
    values = model.data.values
    rows, vectors = rng.permutation(model.rows), np.empty((3, values.shape[1]))
    groups = [(-model.rows, 0)]
    while len(groups) < min(count, model.rows):
        negative_size, start = heapq.heappop(groups)
        group = rows[start : start - negative_size]
        rng.shuffle(group)
        first = bisect(values, model.metric, group, vectors, 10)
        heapq.heappush(groups, (-first, start))
        heapq.heappush(groups, (first + negative_size, start + first))
    labels = np.empty(model.rows, np.int64)
    for label, (negative_size, start) in enumerate(groups):
        labels[rows[start : start - negative_size]] = label
    return labels
