"""Draw a row's component from the weights of all, eight components at a time, without screening.

In few dimensions, where most rows move, that is less work than keeping screening's bounds true.
"""

import math

from dirichlens.mixture.kernels.compiling import routine
from dirichlens.mixture.kernels.density import new_log_weight
from dirichlens.mixture.kernels.drawing import NEW
from dirichlens.mixture.kernels.elementary import exp, log
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, load, repeat, store
from dirichlens.mixture.kernels.state import (
    ENTRIES,
    LOWER,
    PEAK,
    SHRINK,
    SLOPE,
    Components,
    Data,
    Scratch,
    Visit,
    row_start,
)


@routine
def tabulate(data: Data, components: Components, scratch: Scratch, component: int, place: int) -> None:
    """Copy a component into a column of the table, and note its `place` in `scratch.line`."""
    table, scalars, parameters = scratch.table, components.scalars[component], components.parameters
    scratch.line[component] = place
    table[PEAK, place] = scalars.log_weight + scalars.base if scalars.count else -math.inf
    table[SLOPE, place], table[SHRINK, place] = scalars.slope, scalars.shrink
    entry = ENTRIES
    for i in range(data.dims):
        table[entry, place], start = parameters[component, i], data.values.shape[1] + row_start(i)
        for j in range(i + 1):
            table[entry + 1 + j, place] = parameters[component, start + j]
        entry += i + 2


@routine
def draw_from_table(
    data: Data, components: Components, scratch: Scratch, visit: Visit, used: int, at: int, stay: float
) -> int:
    """As `draw`, with the weights in the same line."""
    table, weights, differences = scratch.table, scratch.rivals[LOWER], scratch.square
    row, length = visit.rows[at], scratch.table.shape[1]
    own = visit.labels[row]
    for first in range(0, used, WIDTH):
        entry, distance = ENTRIES * length + first, doubles(0.0)
        for i in range(data.dims):
            store(
                differences,
                i * WIDTH,
                repeat(data.values, row * data.values.shape[1] + i) - load(table, entry),
            )
            whitened = doubles(0.0)
            for j in range(i + 1):
                whitened = fma(load(table, entry + (1 + j) * length), load(differences, j * WIDTH), whitened)
            entry += (i + 2) * length
            distance = fma(whitened, whitened, distance)
        stretch = log(fma(load(table, SHRINK * length + first), distance, doubles(1.0)))
        store(
            weights, first, load(table, PEAK * length + first) - load(table, SLOPE * length + first) * stretch
        )

    weights[scratch.line[own]] = -math.inf
    new = new_log_weight(data, visit.log_alpha, row) if components.scalars[own].count > 1 else -math.inf
    top = max(stay, new)
    for place in range(used):
        top = max(top, weights[place])
    for first in range(0, used, WIDTH):
        store(weights, first, exp(doubles(visit.power) * (load(weights, first) - doubles(top))))
    below = math.exp(visit.power * (stay - top))
    mass = below + math.exp(visit.power * (new - top))
    for place in range(used):
        mass += weights[place]
    target = visit.uniforms[at] * mass
    if not target >= below:
        return int(own)
    for place in range(used):
        below += weights[place]
        if target < below and components.scalars[visit.choices[place]].count:
            return int(visit.choices[place])
    return NEW if new > -math.inf else int(own)
