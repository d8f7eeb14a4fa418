"""Rule out hopeless components for a block of rows at once, in float32, with rigorous bounds.

A distance only grows from one row of V to the next, and the early rows are the short ones. So a component is
dropped as soon as its partial distance puts it below the floor of every row in the block.
"""

import math
from typing import Any

from dirichlens.arrays import Array, Floats
from dirichlens.mixture.kernels.compiling import LANES, constant, inline, routine
from dirichlens.mixture.kernels.density import leaving_weight, own_log_weight
from dirichlens.mixture.kernels.simd import fma, larger, load, not_above, repeat, singles, store
from dirichlens.mixture.kernels.state import BLOCK, COLUMNS, FLOORS, NORMS, Components, Data, Scratch

EARLY_EXIT, WHOLE = constant(0), constant(1)


@inline
def place(scratch: Scratch, lane: int, points: Floats, row: int, norm: float) -> None:
    """Put a point in the block."""
    for j in range(points.shape[1]):
        scratch.block[COLUMNS + j, lane] = points[row, j]
    scratch.block[NORMS, lane] = norm


@inline
def set_floor(scratch: Scratch, lane: int, floor: float) -> None:
    """Components whose log weight for this point is below `floor` may be ruled out."""
    scratch.lanes[lane].floor = floor
    scratch.block[FLOORS, lane] = floor - 1e-6 * abs(floor)


@inline
def close_lanes(scratch: Scratch, first: int) -> None:
    """Keep the unused end of a block from holding any component open."""
    for lane in range(first, BLOCK):
        scratch.block[FLOORS, lane] = 1e30


@inline
def _limit(scalars: Any, block: Array, half: int, diagonal: bool) -> Any:
    """The float32 distance beyond which the log weight is certainly below the floor."""
    top = scalars.log_weight + scalars.base
    room = singles(top + 1e-6 * abs(top)) - load(block, FLOORS * BLOCK + half)
    limit = larger(room * singles(1 / scalars.slope), singles(0.0))
    if not diagonal:
        # exp(t) - 1 from above: exp(s) <= 1 / (1 - s) at s = t / 128, then seven squarings.
        limit = limit / larger(singles(128.0) - limit, singles(0.0))
        for _ in range(7):
            limit = fma(limit, limit, limit + limit)
        limit = limit * singles(1 / scalars.shrink)
    # (sqrt(limit) + error)^2 <= (1 + e) limit + (1 + 1 / e) error^2 for any e, which spares the root.
    error = singles(scalars.error) * (load(block, NORMS * BLOCK + half) + singles(scalars.norm))
    return fma(error * singles(1024.0), error, limit * singles(1.0012))


@routine
def _full_screen(
    all_scalars: Array, coarse: Array, distances: Array, block: Array, component: int, dims: int, whole: int
) -> None:
    scalars = all_scalars[component]
    origin = component * coarse.shape[1]
    at = origin + len(block) - COLUMNS
    left_limit, right_limit = _limit(scalars, block, 0, False), _limit(scalars, block, LANES, False)
    left = right = singles(0.0)
    for i in range(0, dims, 4):
        length = (i | 7) + 1
        a, b = e, f = repeat(coarse, origin + i), repeat(coarse, origin + i + 1)
        c, d = g, h = repeat(coarse, origin + i + 2), repeat(coarse, origin + i + 3)
        for j in range(i + 4):
            x, y = load(block, (COLUMNS + j) * BLOCK), load(block, (COLUMNS + j) * BLOCK + LANES)
            p, q = repeat(coarse, at + j), repeat(coarse, at + length + j)
            r, s = repeat(coarse, at + 2 * length + j), repeat(coarse, at + 3 * length + j)
            a, b, c, d = fma(p, x, a), fma(q, x, b), fma(r, x, c), fma(s, x, d)
            e, f, g, h = fma(p, y, e), fma(q, y, f), fma(r, y, g), fma(s, y, h)
        at += 4 * length
        left = left + (fma(a, a, b * b) + fma(c, c, d * d))
        right = right + (fma(e, e, f * f) + fma(g, g, h * h))
        scalars.open = not_above(left, left_limit) | not_above(right, right_limit) << LANES
        if not (scalars.open or whole):
            return
    store(distances, component * BLOCK, left)
    store(distances, component * BLOCK + LANES, right)


@routine
def _diagonal_screen(
    all_scalars: Array, coarse: Array, distances: Array, block: Array, component: int
) -> None:
    """Here the distance sums 2 q / (2 + q) over the columns, which is at most log(1 + q)."""
    scalars = all_scalars[component]
    width, origin = len(block) - COLUMNS, component * coarse.shape[1]
    left_limit, right_limit = _limit(scalars, block, 0, True), _limit(scalars, block, LANES, True)
    left = right = singles(0.0)
    one, half, shrink = singles(1.0), singles(0.5), singles(scalars.shrink)
    for i in range(0, width, 8):
        for j in range(i, i + 8):
            mean, scale = repeat(coarse, origin + j), repeat(coarse, origin + width + j)
            x = (load(block, (COLUMNS + j) * BLOCK) - mean) * scale
            y = (load(block, (COLUMNS + j) * BLOCK + LANES) - mean) * scale
            x, y = shrink * x * x, shrink * y * y
            left, right = left + x / fma(half, x, one), right + y / fma(half, y, one)
        scalars.open = not_above(left, left_limit) | not_above(right, right_limit) << LANES
        if not scalars.open:
            return
    store(distances, component * BLOCK, left)
    store(distances, component * BLOCK + LANES, right)


@inline
def screen(data: Data, components: Components, scratch: Scratch, component: int, whole: int) -> None:
    """Set the `open` bits and those rows' distances; every row's, if `whole` and covariance is full."""
    if data.diagonal:
        _diagonal_screen(
            components.scalars, components.coarse, components.distances, scratch.block, component
        )
    else:
        _full_screen(
            components.scalars,
            components.coarse,
            components.distances,
            scratch.block,
            component,
            data.dims,
            whole,
        )


@inline
def reopen(components: Components, scratch: Scratch, component: int) -> None:
    """Set the `open` bits of a component that was screened whole before the floors were known."""
    scalars, distances = components.scalars[component], components.distances
    left = not_above(load(distances, component * BLOCK), _limit(scalars, scratch.block, 0, False))
    right = not_above(
        load(distances, component * BLOCK + LANES), _limit(scalars, scratch.block, LANES, False)
    )
    scalars.open = left | right << LANES


@inline
def upper_bound(data: Data, components: Components, component: int, lane: int, norm: float) -> float:
    """At least the log weight of an open component."""
    scalars = components.scalars[component]
    least = (
        max(0.0, math.sqrt(components.distances[component, lane]) - scalars.error * (norm + scalars.norm))
        ** 2
    )
    growth = least if data.diagonal else math.log(1 + scalars.shrink * least)
    return float(scalars.log_weight + scalars.base - scalars.slope * growth)


@inline
def own_lower_bound(data: Data, components: Components, component: int, lane: int, norm: float) -> float:
    """At most the log weight of a row's own component, screened whole. Minus infinity if too loose to use."""
    scalars = components.scalars[component]
    error = scalars.error * (norm + scalars.norm)
    most = (math.sqrt(components.distances[component, lane]) + error) ** 2
    ratio = 1 + leaving_weight(data, scalars.count) * most
    return own_log_weight(data, components, component, math.log(ratio)) if ratio > 8 * error else -math.inf
