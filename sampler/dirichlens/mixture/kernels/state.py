"""The arrays that kernels work on. Everything is in standardised units, where m0 = 0 and S0 = I."""

from typing import Any, NamedTuple

import numpy as np

from dirichlens.arrays import Array, Floats, Indices
from dirichlens.mixture.kernels.compiling import LANES, constant, inline
from dirichlens.mixture.kernels.simd import WIDTH

BLOCK = 2 * LANES
"""Rows that are screened together."""
CHUNK = 32
"""Rows that are added to a scatter matrix together."""
SPARES = 3
"""The first components are for trials, and are never part of a partition."""
TRIAL = constant(0)
"""The spare that is used where one is enough."""

ROW = np.dtype([("norm", "f8"), ("alone", "f8")])
"""A row's length, and its log density under a new component."""
SIZE = np.dtype([("constant", "f8"), ("log", "f8"), ("evidence", "f8")])
"""By count n: c(n); log n; and log (n - 1)! plus the sum of c below n."""
SCALARS = np.dtype(
    [
        ("count", "i8"),
        ("changed", "i8"),  # whether rank-one changes were made since it was built from its rows
        ("log_det", "f8"),  # log |S|
        ("base", "f8"),  # log t(x) = base - slope * stretch(x, shrink)
        ("slope", "f8"),
        ("shrink", "f8"),
        ("log_weight", "f8"),  # log n, or the predictive's weight while measuring
        ("error", "f8"),  # the float32 |V (x - m)| is off by at most error * (|x| + norm)
        ("norm", "f8"),
        ("open", "i8"),  # a bit for each row of the current block that screening could not rule out
        ("seen", "i8"),  # 1 + the block for which it was last measured in full
    ]
)
LANE = np.dtype(
    [
        ("floor", "f8"),  # screening may rule out components whose log weight is below it
        ("own", "f8"),  # the log weight of the row's own component, or a lower bound on it
        ("stale", "i8"),  # whether that component has changed since
    ]
)
"""What is known of a row in the current block."""

# The rows of `Scratch.vectors`, after the CHUNK that wait to be added to a scatter matrix.
DIFFERENCE = CHUNK  # x - m, as `stretch` leaves it
WHITENED = CHUNK + 1  # V (x - m), likewise
SUM = CHUNK + 2  # of a component's rows
BEFORE, AFTER = CHUNK + 3, CHUNK + 4  # t_i and t_{i+1}, in a rank-one change of V
OWN_SCALE, EARLIER_SCALE = CHUNK + 5, CHUNK + 6  # what that change multiplies V_i and the earlier rows by

# The rows of `Scratch.block`: the points' lengths, their floors, and from COLUMNS on the points, transposed.
NORMS, FLOORS, COLUMNS = range(3)

# The rows of `Scratch.rivals`. LOWER and UPPER bound PEAK - SLOPE log(1 + SHRINK d^2), the log weight, where
# d is within ERROR of the root of DISTANCE.
LOWER, UPPER, PEAK, SLOPE, SHRINK, DISTANCE, ERROR = range(7)

MOST_TABULATED = 16
"""Up to these dimensions, `Scratch.table` holds full covariances."""
# Its rows, after the PEAK, SLOPE and SHRINK of each component: m and V, an entry of m before each row of V.
ENTRIES = SHRINK + 1


class Data(NamedTuple):
    """The rows and the prior. Chains on the same data share it, read-only."""

    values: Floats
    rows: Array
    sizes: Array
    dims: int
    kappa: float
    nu: float
    diagonal: bool


class Components(NamedTuple):
    """Storage for components. Kernels name a component by its index here, which it keeps while it lives."""

    scalars: Array
    parameters: Floats
    """m, then V, the inverse of the Cholesky factor of S.

    V is stored by rows, each padded with zeros to whole vectors; with diagonal covariance, its diagonal only.
    """
    coarse: Array
    """The parameters in float32. With full covariance, -V m stands in place of m."""
    distances: Array
    """Components x BLOCK: what screening found for the current block."""


class Scratch(NamedTuple):
    """A chain's working memory. The rows of `vectors`, `block` and `rivals` are named above."""

    vectors: Floats
    square: Floats
    """S, while a component is built."""
    block: Array
    """The points being screened, in float32, one to a lane."""
    lanes: Array
    rows: Indices
    shortlist: Indices
    """The components that screening left open for some row of the block."""
    line: Indices
    """The components that vie for the row being drawn; or each component's column of `table`."""
    rivals: Floats
    """A column for each of them."""
    table: Floats
    """A column for each choice, in a sweep that does not screen."""


class Partition(NamedTuple):
    """Which rows make up which component."""

    labels: Indices
    """Each row's component."""
    order: Indices
    """The components in use, oldest first, then the free ones."""
    members: Indices
    starts: Indices
    """Component k's rows are members[starts[k] : starts[k + 1]], in ascending order, once settled."""


class Visit(NamedTuple):
    """One pass over some rows. They must include every member of the components in use."""

    rows: Indices
    uniforms: Floats
    labels: Indices
    choices: Indices
    """The components to choose among, then free ones for rows that open a new one."""
    log_alpha: float
    """Minus infinity forbids new components."""
    power: float
    """Weights are raised to it. Only 1 samples the posterior."""
    margin: float
    """How many nats below its own component a row's floor lies. It changes the speed, never a draw.

    With infinity nothing is screened, and every weight is scored in float64.
    """


def padded(dims: int) -> int:
    """`dims`, rounded up to whole vectors."""
    return -(-dims // WIDTH) * WIDTH


def aligned(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    array: Array = memory[start : start + size].view(dtype).reshape(shape)
    return array


def new_components(data: Data, capacity: int) -> Components:
    """Empty components."""
    width = data.values.shape[1]
    shape = capacity, width + (width if data.diagonal else width * (width + WIDTH) // 2)
    return Components(
        np.zeros(capacity, SCALARS),
        aligned(shape, np.float64),
        aligned(shape, np.float32),
        aligned((capacity, BLOCK), np.float32),
    )


def new_scratch(data: Data, capacity: int) -> Scratch:
    """Working memory for up to `capacity` components."""
    rows, width = data.values.shape
    tabulated = data.dims <= MOST_TABULATED and not data.diagonal
    return Scratch(
        aligned((EARLIER_SCALE + 1, width), np.float64),
        aligned((1 if data.diagonal else width, width), np.float64),
        aligned((COLUMNS + width, BLOCK), np.float32),
        np.zeros(BLOCK, LANE),
        np.zeros(rows, np.int64),
        np.zeros(capacity, np.int64),
        np.zeros(capacity, np.int64),
        aligned((ERROR + 1, padded(capacity)), np.float64),
        aligned(
            (ENTRIES + data.dims * (data.dims + 3) // 2 if tabulated else 0, padded(capacity)), np.float64
        ),
    )


@inline
def row_start(row: int) -> int:
    """Where a row of V starts within V."""
    group = row >> 3
    return (group + 1) * (32 * group + WIDTH * (row & 7))
