"""Find where a row's uniform number falls among the weights, with as little arithmetic as settles it.

The weights lie in a line: the row's own component, the others from oldest to newest, and a new one. Each pass
bounds every weight from below and above, and the last pass leaves no gap between the two.
"""

import math

from dirichlens.mixture.kernels.compiling import constant, inline, routine
from dirichlens.mixture.kernels.density import log_weight
from dirichlens.mixture.kernels.elementary import exp, log
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, larger, load, root, store
from dirichlens.mixture.kernels.state import Components, Data, Scratch, Visit

NEW = -1
"""The seat of a row that opens a component."""

# The passes: the open slots by screening's float32 distances; the open slots in float64; all in float64.
_ROUGH, _OPEN, _ALL = constant(0), constant(1), constant(2)
# The rows of `scratch.rivals`.
_LOWER, _UPPER, _PEAK, _SLOPE, _SHRINK, _DISTANCE, _ERROR = range(7)


@inline
def _bound_by_distances(scratch: Scratch, count: int) -> None:
    rivals, length, one = scratch.rivals, scratch.rivals.shape[1], doubles(1.0)
    for j in range(0, count, WIDTH):
        peak, slope = load(rivals, _PEAK * length + j), load(rivals, _SLOPE * length + j)
        shrink, error = load(rivals, _SHRINK * length + j), load(rivals, _ERROR * length + j)
        distance = root(load(rivals, _DISTANCE * length + j))
        most, least = distance + error, larger(distance - error, doubles(0.0))
        store(rivals, _LOWER * length + j, peak - slope * log(fma(shrink * most, most, one)))
        store(rivals, _UPPER * length + j, peak - slope * log(fma(shrink * least, least, one)))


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
    for slot in visit.slots[:used]:
        head = components.heads[slot]
        if slot == own or head.count == 0:
            continue
        if care != _ALL and not head.open >> lane & 1:
            unscored += 1
            continue
        if care == _ROUGH:
            rivals[_PEAK, count] = head.log_weight + head.base
            rivals[_SLOPE, count], rivals[_SHRINK, count] = head.slope, head.shrink
            rivals[_DISTANCE, count] = components.distances[slot, lane]
            rivals[_ERROR, count] = head.error * (norm + head.norm)
        else:
            weight = log_weight(data, components, scratch, slot, data.values, row)
            rivals[_LOWER, count] = rivals[_UPPER, count] = weight
        scratch.line[count] = slot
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
    """The seat of the row at this position, given its own component's log weight."""
    row, uniform, power = visit.rows[at], visit.uniforms[at], visit.power
    own, rivals, length = visit.labels[row], scratch.rivals, scratch.rivals.shape[1]
    new = visit.log_alpha + data.rows[row].alone if components.heads[own].count > 1 else -math.inf
    # With diagonal covariance, screening bounds a weight from above only.
    first = _OPEN if data.diagonal or visit.margin == math.inf else _ROUGH
    for care in range(first, _ALL + 1):
        count, unscored = _line_up(data, components, scratch, visit, used, lane, row, care)
        top = max(stay, new)
        for k in range(count):
            top = max(top, rivals[_UPPER, k])
        if top == -math.inf:
            break
        for j in range(0, count, WIDTH):
            for place in (_LOWER * length + j, _UPPER * length + j):
                store(rivals, place, exp(doubles(power) * (load(rivals, place) - doubles(top))))
        below = math.exp(power * (stay - top))
        mass = below + math.exp(power * (new - top))
        # The weight that the lower bounds miss is at most this, and may stand anywhere in the line.
        doubt = unscored * math.exp(power * (scratch.lanes[0, lane] - top)) if unscored else 0.0
        for k in range(count):
            mass += rivals[_LOWER, k]
            doubt += rivals[_UPPER, k] - rivals[_LOWER, k]
        low, high = uniform * mass, uniform * (mass + doubt)
        if high < below:
            break
        for k in range(count):
            if below + doubt <= low and high < below + rivals[_LOWER, k]:
                return int(scratch.line[k])
            below += rivals[_LOWER, k]
        if below + doubt <= low and new > -math.inf:
            return NEW
    return int(own)
