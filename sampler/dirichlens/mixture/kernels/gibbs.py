"""The collapsed Gibbs sweep (Neal 2000, algorithm 3).

Each row x in turn leaves its component, and joins component k with weight n_k t_k(x), or a new one with
weight alpha t_0(x). One uniform number makes the choice. The shortcuts only save the work of finding where it
falls, so every draw is the one that scoring all components in float64 would give.
"""

import math

from dirichlens.mixture.kernels.compiling import inline, kernel, routine
from dirichlens.mixture.kernels.density import (
    leaving_weight,
    log_weight,
    new_log_weight,
    own_log_weight,
    stretch,
)
from dirichlens.mixture.kernels.drawing import NEW, draw
from dirichlens.mixture.kernels.factors import JOIN, LEAVE, build, change
from dirichlens.mixture.kernels.shortcuts import rescreen, screen_block, surely_stays
from dirichlens.mixture.kernels.state import BLOCK, TRIAL, Components, Data, Scratch, Visit
from dirichlens.mixture.kernels.table import draw_from_table, tabulate


@kernel
def sweep(
    data: Data,
    components: Components,
    scratch: Scratch,
    visit: Visit,
    used: int,
    start: int,
) -> tuple[int, int, int]:
    """Draw a component for each row from position `start` on, among the first `used` of the visit's choices.

    Return the position reached, which is short of the end if no room is left for a new component; the number
    of choices now used, emptied ones included; and the number of rows that moved.
    """
    stop, moved = len(visit.rows), 0
    screening = visit.margin < math.inf
    tabulated = not screening and len(scratch.table) > 0
    for component in visit.choices:
        components.scalars[component].seen = 0
    for place in range(used if tabulated else 0):
        tabulate(data, components, scratch, visit.choices[place], place)
    for first in range(start, stop, BLOCK):
        size = min(BLOCK, stop - first)
        listed = screen_block(data, components, scratch, visit, used, first, size) if screening else 0
        for lane in range(size):
            at = first + lane
            if screening and surely_stays(data, components, scratch, visit, used, listed, lane, at):
                continue
            row = visit.rows[at]
            own = visit.labels[row]
            stay, fragile = _log_weight_of_staying(data, components, scratch, visit, row)
            if tabulated:
                chosen = draw_from_table(data, components, scratch, visit, used, at, stay)
            else:
                chosen = draw(data, components, scratch, visit, used, lane, at, stay)
            if chosen == own:
                continue
            if chosen == NEW:
                if used == len(visit.choices):
                    return at, used, moved
                chosen = visit.choices[used]
                scratch.line[chosen] = used
                used += 1
                build(data, components, scratch, chosen, visit.rows[at : at + 1])
            else:
                change(data, components, scratch, chosen, row, JOIN)
            _leave(data, components, scratch, visit, row, fragile)
            visit.labels[row] = chosen
            moved += 1
            if screening:
                listed = rescreen(data, components, scratch, visit, listed, first, size, (own, chosen))
            elif tabulated:
                for component in (own, chosen):
                    tabulate(data, components, scratch, component, scratch.line[component])
    return stop, used, moved


@inline
def _log_weight_of_staying(
    data: Data, components: Components, scratch: Scratch, visit: Visit, row: int
) -> tuple[float, bool]:
    """log n t(x) of the row's component without the row, and whether that had to be built from its rows."""
    own = visit.labels[row]
    count = components.scalars[own].count
    if count == 1:
        return new_log_weight(data, visit.log_alpha, row), False
    shrinkage = stretch(data, components, scratch, own, data.values, row, leaving_weight(data, count))
    if shrinkage != -math.inf:
        return own_log_weight(data, components, own, shrinkage), False
    _build_without(data, components, scratch, visit, TRIAL, row)
    return log_weight(data, components, scratch, TRIAL, data.values, row), True


@inline
def _leave(
    data: Data, components: Components, scratch: Scratch, visit: Visit, row: int, fragile: bool
) -> None:
    own = visit.labels[row]
    if components.scalars[own].count == 1:
        components.scalars[own].count = components.scalars[own].open = 0
    elif fragile:
        _build_without(data, components, scratch, visit, own, row)
    else:
        change(data, components, scratch, own, row, LEAVE)


@routine
def _build_without(
    data: Data, components: Components, scratch: Scratch, visit: Visit, component: int, row: int
) -> None:
    """Build the component from the other rows that have this row's label."""
    count = 0
    for other in visit.rows:
        if visit.labels[other] == visit.labels[row] and other != row:
            scratch.rows[count] = other
            count += 1
    build(data, components, scratch, component, scratch.rows[:count])
    components.scalars[component].changed = 1
