"""Carve a small component out of the others, for the warm-up search.

In many dimensions a row alone is far less likely than in any component, so Gibbs never passes through the
first few rows of a new one, even where a handful together would gain. This crosses that barrier greedily.
"""

import math

from dirichlens.arrays import Floats, Indices
from dirichlens.mixture.kernels.compiling import kernel, routine
from dirichlens.mixture.kernels.density import leaving_weight, log_weight, own_log_weight, stretch
from dirichlens.mixture.kernels.factors import JOIN, LEAVE, build, change
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, load, total
from dirichlens.mixture.kernels.state import TRIAL, Components, Data, Scratch

_PATIENCE = 6


@routine
def _staying(data: Data, components: Components, scratch: Scratch, component: int, row: int) -> float:
    """The log weight of a row's own component; infinity if the row cannot be taken out of it."""
    count = components.scalars[component].count
    if count == 1:
        return math.inf
    shrinkage = stretch(data, components, scratch, component, data.values, row, leaving_weight(data, count))
    return own_log_weight(data, components, component, shrinkage) if shrinkage > -math.inf else math.inf


@kernel
def distances_from(values: Floats, row: int, first: int, result: Floats) -> None:
    """Squared distances from a row to those from `first` on."""
    width = values.shape[1]
    for other in range(len(result)):
        squares = doubles(0.0)
        for j in range(0, width, WIDTH):
            difference = load(values, (first + other) * width + j) - load(values, row * width + j)
            squares = fma(difference, difference, squares)
        result[other] = total(squares)


@kernel
def loosest(data: Data, components: Components, scratch: Scratch, labels: Indices, rows: Indices) -> int:
    """The one of the rows that would lose least by being alone."""
    best, least = rows[0], math.inf
    for row in rows:
        loss = _staying(data, components, scratch, labels[row], row) - data.rows[row].alone
        if loss < least:
            best, least = row, loss
    return int(best)


@kernel
def carve(
    data: Data, components: Components, scratch: Scratch, labels: Indices, pool: Indices, costs: Floats
) -> tuple[int, float]:
    """Grow a component from the pool's first row, always by the row that gains most, and put every row back.

    The pool is left in the order taken. Return the best size, and the gain in evidence at that size.
    """
    for position in range(len(pool)):
        costs[position] = _staying(data, components, scratch, labels[pool[position]], pool[position])
    build(data, components, scratch, TRIAL, pool[:0])
    taken = best_size = 0
    gain, best_gain = 0.0, -math.inf
    while taken < len(pool) and taken - best_size < _PATIENCE:
        pick, most = taken, -math.inf
        for position in range(taken, len(pool) if taken else 1):
            advantage = (
                log_weight(data, components, scratch, TRIAL, data.values, pool[position]) - costs[position]
            )
            if advantage > most:
                pick, most = position, advantage
        row = pool[pick]
        cost = _staying(data, components, scratch, labels[row], row)
        if cost == math.inf:
            break
        gain += most + costs[pick] - cost
        pool[pick], costs[pick], pool[taken] = pool[taken], costs[taken], row
        change(data, components, scratch, labels[row], row, LEAVE)
        change(data, components, scratch, TRIAL, row, JOIN)
        taken += 1
        if gain > best_gain:
            best_size, best_gain = taken, gain
    for row in pool[:taken]:
        change(data, components, scratch, labels[row], row, JOIN)
    return best_size, best_gain
