"""Show for most rows of a sweep that they stay, from screening's bounds alone. None of it changes a draw."""

import math

from dirichlens.mixture.kernels.compiling import inline
from dirichlens.mixture.kernels.density import leaving_weight, new_log_weight, own_log_weight, stretch
from dirichlens.mixture.kernels.factors import refresh_coarse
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
from dirichlens.mixture.kernels.state import Components, Data, Scratch, Visit


@inline
def _own_bound(
    data: Data, components: Components, scratch: Scratch, visit: Visit, lane: int, row: int
) -> float:
    """At most the log weight of the row's own component."""
    own = visit.labels[row]
    count = components.scalars[own].count
    if count == 1:
        return new_log_weight(data, visit.log_alpha, row)
    if not data.diagonal:
        bound = own_lower_bound(data, components, own, lane, data.rows[row].norm)
        if bound > -math.inf:
            return bound
    shrinkage = stretch(data, components, scratch, own, data.values, row, leaving_weight(data, count))
    return own_log_weight(data, components, own, shrinkage)


@inline
def screen_block(
    data: Data,
    components: Components,
    scratch: Scratch,
    visit: Visit,
    used: int,
    first: int,
    size: int,
) -> int:
    """Screen every component for a block of rows. Put those still open on the shortlist, and count them."""
    scalars = components.scalars
    for lane in range(size):
        row = visit.rows[first + lane]
        place(scratch, lane, data.values, row, data.rows[row].norm)
    for lane in range(size):
        row = visit.rows[first + lane]
        own, known = visit.labels[row], scratch.lanes[lane]
        if scalars[own].seen != first + 1 and not data.diagonal:
            scalars[own].seen = first + 1
            screen(data, components, scratch, own, WHOLE)
        known.own, known.stale = _own_bound(data, components, scratch, visit, lane, row), 0
        set_floor(scratch, lane, known.own - visit.margin)
    close_lanes(scratch, size)
    listed = 0
    for component in visit.choices[:used]:
        if scalars[component].count == 0:
            scalars[component].open = 0
        elif scalars[component].seen == first + 1:
            reopen(components, scratch, component)
        else:
            screen(data, components, scratch, component, EARLY_EXIT)
        if scalars[component].open:
            scratch.shortlist[listed] = component
            listed += 1
    return listed


@inline
def surely_stays(
    data: Data,
    components: Components,
    scratch: Scratch,
    visit: Visit,
    used: int,
    listed: int,
    lane: int,
    at: int,
) -> bool:
    """Whether uniform < own weight / all weights, even with its own at the least and the rest at the most."""
    row = visit.rows[at]
    if scratch.lanes[lane].stale:
        scratch.lanes[lane].own = _own_bound(data, components, scratch, visit, lane, row)
    own, bound, floor = visit.labels[row], scratch.lanes[lane].own, scratch.lanes[lane].floor
    allowed = 1 / visit.uniforms[at] - 1
    rivals = (used + 1) * math.exp(visit.power * (floor - bound))
    new = new_log_weight(data, visit.log_alpha, row)
    if new > floor and components.scalars[own].count > 1:
        rivals += math.exp(visit.power * (new - bound))
    for component in scratch.shortlist[:listed]:
        if components.scalars[component].open >> lane & 1 and component != own:
            most = upper_bound(data, components, component, lane, data.rows[row].norm)
            rivals += math.exp(visit.power * (most - bound))
            if rivals >= allowed:
                return False
    return bool(rivals < allowed)


@inline
def rescreen(
    data: Data,
    components: Components,
    scratch: Scratch,
    visit: Visit,
    listed: int,
    first: int,
    size: int,
    changed: tuple[int, int],
) -> int:
    """Keep the block's bounds true after a move changed two components. Return the shortlist's length."""
    for component in changed:
        if components.scalars[component].count:
            refresh_coarse(data, components, component)
            screen(data, components, scratch, component, WHOLE)
            for entry in range(listed + 1):
                if entry == listed:
                    scratch.shortlist[listed] = component
                    listed += 1
                elif scratch.shortlist[entry] == component:
                    break
    for lane in range(size):
        label = visit.labels[visit.rows[first + lane]]
        scratch.lanes[lane].stale |= int((label == changed[0]) | (label == changed[1]))
    return listed
