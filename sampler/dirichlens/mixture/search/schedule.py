"""One sweep of the search: a heated Gibbs sweep and a round of large moves, cooling as warm-up goes on."""

import math

import numpy as np

from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.search import moves
from dirichlens.mixture.search.trials import Trials

_MOVES = (
    moves.split,
    moves.gather,
    *(moves.split_among_neighbours, moves.merge_or_resplit, moves.dissolve) * 2,
)
_FIRST_POWER = 0.5
# In nats per dimension: the barriers between partitions grow with the dimensions.
_FIRST_SLACK = 0.3
_COOLED_AT = 0.85
# Small data gets this much work, in rows per sweep, even though its sweeps cost less.
_LEAST_WORK = 8000
# Plain sweeps from a good start do most of the work, so the moves are kept to about a sweep's cost.
_OPENINGS, _ROWS_PER_MOVE = 7, 1000
_LARGE_MOVES = (40, 3)
"""In few dimensions, where they are cheap and only they remove spare components, and in many."""


def strength(dims: int, *, learning: bool) -> float:
    """How much search, from 0 to 1, chains in these dimensions get.

    In few dimensions the exact moves get about by themselves, and a learned prior preserves the search's
    mistakes: the shards that heat makes even of noise, and overlapping components that were merged.
    """
    return float(np.interp(dims, (8, 24), (0, 1))) if learning else 1.0


def search(
    clustering: Clustering, alpha: float, rng: np.random.Generator, progress: float, strength: float
) -> int:
    """Make one sweep, `progress` of the way through the search, and return how many rows Gibbs moved."""
    model, heat = clustering.model, max(0.0, 1 - progress / _COOLED_AT)
    moved = clustering.gibbs(alpha, rng, power=1 - strength * heat * (1 - _FIRST_POWER))
    # The moves break ties by storage index, which must not depend on whether the chain was resumed.
    clustering.assign(clustering.labels)
    trials = Trials(clustering, math.log(alpha), heat * _FIRST_SLACK * min(model.dims, 64), rng)
    for _ in range(min(1 + clustering.used // 3, _OPENINGS + model.rows // _ROWS_PER_MOVE, 20)):
        moves.open_small(trials)
    clustering.settle()
    most = int(np.interp(strength, (0, 1), _LARGE_MOVES)) + model.rows // _ROWS_PER_MOVE
    for _ in range(min(1 + clustering.used * 3 // 4, most, 200)):
        # Small components are many, but large ones hold more of the log joint.
        urgency = np.cumsum(clustering.sizes**0.3)
        component = int(clustering.occupied[np.searchsorted(urgency, rng.random() * urgency[-1])])
        move = moves.split if clustering.used == 1 else _MOVES[rng.integers(len(_MOVES))]
        move(trials, component)
        if trials.work > max(model.rows // 2, _LEAST_WORK):
            break
    return moved
