"""Each row's second choice, which tells the warm-up search which components are neighbours."""

import math

from dirichlens.arrays import Indices
from dirichlens.mixture.kernels.compiling import kernel
from dirichlens.mixture.kernels.screening import (
    EARLY_EXIT,
    close_lanes,
    place,
    screen,
    set_floor,
    upper_bound,
)
from dirichlens.mixture.kernels.state import BLOCK, Components, Data, Scratch


@kernel
def second_choices(
    data: Data,
    components: Components,
    scratch: Scratch,
    among: Indices,
    own: int,
    rows: Indices,
    result: Indices,
) -> None:
    """Find for each row about the likeliest component `among` these, but `own`. Put large ones first."""
    for first in range(0, len(rows), BLOCK):
        size = min(BLOCK, len(rows) - first)
        for lane in range(size):
            place(scratch, lane, data.values, rows[first + lane], data.rows[rows[first + lane]].norm)
            set_floor(scratch, lane, -math.inf)
        close_lanes(scratch, size)
        for component in among:
            if component == own:
                continue
            screen(data, components, scratch, component, EARLY_EXIT)
            for lane in range(size if components.scalars[component].open else 0):
                if components.scalars[component].open >> lane & 1:
                    weight = upper_bound(
                        data, components, component, lane, data.rows[rows[first + lane]].norm
                    )
                    if weight > scratch.lanes[lane].floor:
                        set_floor(scratch, lane, weight)
                        result[first + lane] = component
