"""Find where a row's uniform number falls among the weights, with as little arithmetic as settles it.

The weights lie in a line: the row's own component, the others from oldest to newest, and a new one. Each pass
bounds every weight from below and above, and the last pass leaves no gap between the two.
"""

import math

from dirichlens.mixture.kernels.compiling import constant, inline, routine
from dirichlens.mixture.kernels.density import log_weight, new_log_weight
from dirichlens.mixture.kernels.elementary import exp, log
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, larger, load, root, store
from dirichlens.mixture.kernels.state import (
    DISTANCE,
    ERROR,
    LOWER,
    PEAK,
    SHRINK,
    SLOPE,
    UPPER,
    Components,
    Data,
    Scratch,
    Visit,
)

NEW = -1
"""What `draw` gives for a row that opens a component."""

# The passes: the open components by screening's float32 distances; the same in float64; all in float64.
_ROUGH, _OPEN, _ALL = constant(0), constant(1), constant(2)


@inline
def _bound_by_distances(scratch: Scratch, count: int) -> None:
    rivals, length, one = scratch.rivals, scratch.rivals.shape[1], doubles(1.0)
    for j in range(0, count, WIDTH):
        peak, slope = load(rivals, PEAK * length + j), load(rivals, SLOPE * length + j)
        shrink, error = load(rivals, SHRINK * length + j), load(rivals, ERROR * length + j)
        distance = root(load(rivals, DISTANCE * length + j))
        most, least = distance + error, larger(distance - error, doubles(0.0))
        store(rivals, LOWER * length + j, peak - slope * log(fma(shrink * most, most, one)))
        store(rivals, UPPER * length + j, peak - slope * log(fma(shrink * least, least, one)))


@inline
def _line_up(
    data: Data,
    components: Components,
    scratch: Scratch,
    visit: Visit,
    used: int,
    lane: int,
    row: int,
    care: int,
) -> tuple[int, int]:
    """List the rivals of this pass with bounds on their log weights. Count them, and those left unscored."""
    rivals, own, norm = scratch.rivals, visit.labels[row], data.rows[row].norm
    count = unscored = 0
    for component in visit.choices[:used]:
        scalars = components.scalars[component]
        if component == own or scalars.count == 0:
            continue
        if care != _ALL and not scalars.open >> lane & 1:
            unscored += 1
            continue
        if care == _ROUGH:
            rivals[PEAK, count] = scalars.log_weight + scalars.base
            rivals[SLOPE, count], rivals[SHRINK, count] = scalars.slope, scalars.shrink
            rivals[DISTANCE, count] = components.distances[component, lane]
            rivals[ERROR, count] = scalars.error * (norm + scalars.norm)
        else:
            weight = log_weight(data, components, scratch, component, data.values, row)
            rivals[LOWER, count] = rivals[UPPER, count] = weight
        scratch.line[count] = component
        count += 1
    if care == _ROUGH:
        _bound_by_distances(scratch, count)
    return count, unscored


@routine
def draw(
    data: Data,
    components: Components,
    scratch: Scratch,
    visit: Visit,
    used: int,
    lane: int,
    at: int,
    stay: float,
) -> int:
    """The component of the row at this position, given its own component's log weight."""
    row, uniform, power = visit.rows[at], visit.uniforms[at], visit.power
    own, rivals, length = visit.labels[row], scratch.rivals, scratch.rivals.shape[1]
    new = new_log_weight(data, visit.log_alpha, row) if components.scalars[own].count > 1 else -math.inf
    # With diagonal covariance, screening bounds a weight from above only.
    first = _ALL if visit.margin == math.inf else _OPEN if data.diagonal else _ROUGH
    for care in range(first, _ALL + 1):
        count, unscored = _line_up(data, components, scratch, visit, used, lane, row, care)
        top = max(stay, new)
        for k in range(count):
            top = max(top, rivals[UPPER, k])
        if top == -math.inf:
            break
        for j in range(0, count, WIDTH):
            for place in (LOWER * length + j, UPPER * length + j):
                store(rivals, place, exp(doubles(power) * (load(rivals, place) - doubles(top))))
        below = math.exp(power * (stay - top))
        mass = below + math.exp(power * (new - top))
        # The weight that the lower bounds miss is at most this, and may stand anywhere in the line.
        doubt = unscored * math.exp(power * (scratch.lanes[lane].floor - top)) if unscored else 0.0
        for k in range(count):
            mass += rivals[LOWER, k]
            doubt += rivals[UPPER, k] - rivals[LOWER, k]
        low, high = uniform * mass, uniform * (mass + doubt)
        if high < below:
            break
        for k in range(count):
            if below + doubt <= low and high < below + rivals[LOWER, k]:
                return int(scratch.line[k])
            below += rivals[LOWER, k]
        if below + doubt <= low and new > -math.inf:
            return NEW
    return int(own)
