"""The collapsed Gibbs sweep (Neal 2000, algorithm 3).

A row's seat is fixed by one uniform number. Bounds from screening only save the work of finding where it
falls among the weights, and are refined whenever they leave a doubt. So every draw is the one that scoring
all components in float64 would give.
"""

import math

from dirichlens.mixture.kernels.compiling import constant, inline, kernel, routine
from dirichlens.mixture.kernels.density import leaving_weight, log_weight, own_log_weight, stretch
from dirichlens.mixture.kernels.drawing import NEW, draw
from dirichlens.mixture.kernels.factors import JOIN, LEAVE, build, change, refresh_coarse
from dirichlens.mixture.kernels.screening import (
    EARLY_EXIT,
    WHOLE,
    close_lanes,
    own_lower_bound,
    place,
    reopen,
    screen,
    set_floor,
    upper_bound,
)
from dirichlens.mixture.kernels.state import BLOCK, Components, Data, Scratch, Visit

_SPARE = constant(0)


@inline
def _own_bound(
    data: Data, components: Components, scratch: Scratch, visit: Visit, lane: int, row: int
) -> float:
    slot = visit.labels[row]
    count = components.heads[slot].count
    if count == 1:
        return float(visit.log_alpha + data.rows[row].alone)
    if not data.diagonal:
        bound = own_lower_bound(data, components, slot, lane, data.rows[row].norm)
        if bound > -math.inf:
            return bound
    shrinkage = stretch(data, components, scratch, slot, data.values, row, leaving_weight(data, count))
    return own_log_weight(data, components, slot, shrinkage)


@inline
def _screen_block(
    data: Data, components: Components, scratch: Scratch, visit: Visit, used: int, first: int, size: int
) -> int:
    """Screen every component for a block of rows. List those still open in the scratch, and count them."""
    heads = components.heads
    for lane in range(size):
        row = visit.rows[first + lane]
        place(scratch, lane, data.values, row, data.rows[row].norm)
    for lane in range(size):
        row = visit.rows[first + lane]
        own = visit.labels[row]
        if heads[own].seen != first + 1 and not data.diagonal:
            heads[own].seen = first + 1
            screen(data, components, scratch, own, WHOLE)
        bound = scratch.lanes[1, lane] = _own_bound(data, components, scratch, visit, lane, row)
        set_floor(scratch, lane, bound - visit.margin)
    close_lanes(scratch, size)
    listed = 0
    for slot in visit.slots[:used]:
        if heads[slot].count == 0:
            heads[slot].open = 0
        elif heads[slot].seen == first + 1:
            reopen(components, scratch, slot)
        else:
            screen(data, components, scratch, slot, EARLY_EXIT)
        if heads[slot].open:
            scratch.slots[listed] = slot
            listed += 1
    return listed


@inline
def _surely_stays(
    data: Data,
    components: Components,
    scratch: Scratch,
    visit: Visit,
    used: int,
    listed: int,
    lane: int,
    at: int,
) -> bool:
    row = visit.rows[at]
    own, bound = visit.labels[row], scratch.lanes[1, lane]
    floor = scratch.lanes[0, lane]
    allowed = 1 / visit.uniforms[at] - 1
    rivals = (used + 1) * math.exp(visit.power * (floor - bound))
    new = visit.log_alpha + data.rows[row].alone
    if new > floor and components.heads[own].count > 1:
        rivals += math.exp(visit.power * (new - bound))
    for slot in scratch.slots[:listed]:
        if components.heads[slot].open >> lane & 1 and slot != own:
            rivals += math.exp(
                visit.power * (upper_bound(data, components, slot, lane, data.rows[row].norm) - bound)
            )
            if rivals >= allowed:
                return False
    return bool(rivals < allowed)


@routine
def _build_without(
    data: Data, components: Components, scratch: Scratch, visit: Visit, slot: int, row: int
) -> None:
    count = 0
    for other in visit.rows:
        if visit.labels[other] == visit.labels[row] and other != row:
            scratch.rows[count] = other
            count += 1
    build(data, components, scratch, slot, scratch.rows[:count])
    components.heads[slot].changed = 1


@kernel
def sweep(
    data: Data, components: Components, scratch: Scratch, visit: Visit, used: int, start: int
) -> tuple[int, int, int]:
    """Seat the rows from position `start` on, among the first `used` slots.

    Return the position reached, which is short of the end if the free slots ran out; the slots now used,
    emptied ones included; and the number of rows that moved.
    """
    heads, moved = components.heads, 0
    for slot in visit.slots:
        heads[slot].seen = 0
    for first in range(start, len(visit.rows), BLOCK):
        size = min(BLOCK, len(visit.rows) - first)
        listed = _screen_block(data, components, scratch, visit, used, first, size)
        stale = 0
        for lane in range(size):
            at = first + lane
            row = visit.rows[at]
            own = visit.labels[row]
            if stale >> lane & 1:
                scratch.lanes[1, lane] = _own_bound(data, components, scratch, visit, lane, row)
            if _surely_stays(data, components, scratch, visit, used, listed, lane, at):
                continue

            count, fragile = heads[own].count, False
            if count == 1:
                stay = visit.log_alpha + data.rows[row].alone
            else:
                shrinkage = stretch(
                    data, components, scratch, own, data.values, row, leaving_weight(data, count)
                )
                stay, fragile = own_log_weight(data, components, own, shrinkage), shrinkage == -math.inf
                if fragile:
                    _build_without(data, components, scratch, visit, _SPARE, row)
                    stay = log_weight(data, components, scratch, _SPARE, data.values, row)
            seat = draw(data, components, scratch, visit, used, lane, at, stay)
            if seat == own:
                continue

            if seat == NEW:
                if used == len(visit.slots):
                    return at, used, moved
                seat = visit.slots[used]
                used += 1
                build(data, components, scratch, seat, visit.rows[at : at + 1])
            else:
                change(data, components, scratch, seat, row, JOIN)
            if count == 1:
                heads[own].count = heads[own].open = 0
            elif fragile:
                _build_without(data, components, scratch, visit, own, row)
            else:
                change(data, components, scratch, own, row, LEAVE)
            visit.labels[row] = seat
            moved += 1

            for slot in (own, seat):
                if heads[slot].count:
                    refresh_coarse(data, components, slot)
                    screen(data, components, scratch, slot, WHOLE)
                    for entry in range(listed + 1):
                        if entry == listed:
                            scratch.slots[listed] = slot
                            listed += 1
                        elif scratch.slots[entry] == slot:
                            break
            for later in range(lane + 1, size):
                label = visit.labels[visit.rows[first + later]]
                stale |= int((label == own) | (label == seat)) << later
    return len(visit.rows), used, moved
