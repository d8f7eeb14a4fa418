"""The arrays that kernels work on. Everything is in standardised units, where m0 = 0 and S0 = I."""

from typing import Any, NamedTuple

import numpy as np

from dirichlens.arrays import Array, Floats, Indices
from dirichlens.mixture.kernels.compiling import LANES, inline
from dirichlens.mixture.kernels.simd import WIDTH

BLOCK = 2 * LANES
"""Rows that are screened together."""
CHUNK = 32
"""Rows that are added to a scatter matrix together."""
SPARES = 3
"""The first slots hold trial components, and are never part of a partition."""

ROW = np.dtype([("norm", "f8"), ("alone", "f8")])
"""A row's length, and its log density under a new component."""
SIZE = np.dtype([("constant", "f8"), ("log", "f8"), ("evidence", "f8")])
"""By count n: c(n); log n; and log (n - 1)! plus the sum of c below n."""
HEAD = np.dtype(
    [
        ("count", "i8"),
        ("changed", "i8"),  # whether rank-one changes were made since it was built from its rows
        ("log_det", "f8"),  # log |S|
        ("trace", "f8"),  # of S, as last built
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
    """One slot per component. A slot's body is m, then V, the inverse of the Cholesky factor of S.

    V is stored by rows, each padded with zeros to whole vectors; with diagonal covariance, its diagonal only.
    """

    heads: Array
    bodies: Floats
    coarse: Array
    """The bodies in float32. With full covariance, -V m stands in place of m."""
    distances: Array
    """Slots x BLOCK: what screening found for the current block."""


class Scratch(NamedTuple):
    """A chain's working memory."""

    vectors: Floats
    """CHUNK + 4 padded rows."""
    square: Floats
    block: Array
    """(Padded dimensions + 2) x BLOCK in float32: the rows, transposed; their norms; their floors."""
    lanes: Floats
    """2 x BLOCK: each row's floor, and a lower bound on its own component's log weight."""
    rows: Indices
    slots: Indices
    line: Indices
    """The slots that vie for the row being seated."""
    rivals: Floats
    """Seven numbers for each of them, in padded rows."""


class Partition(NamedTuple):
    """Who sits where."""

    labels: Indices
    """Each row's slot."""
    slots: Indices
    """The slots in use, oldest first, then the free ones."""
    members: Indices
    starts: Indices
    """Slot k's rows are members[starts[k] : starts[k + 1]], in ascending order, once settled."""


class Visit(NamedTuple):
    """One pass over some rows. They must include every member of the slots in use."""

    rows: Indices
    uniforms: Floats
    labels: Indices
    slots: Indices
    """The slots to choose among, then free ones for new components."""
    log_alpha: float
    """Minus infinity forbids new components."""
    power: float
    """Weights are raised to it. Only 1 samples the posterior."""
    margin: float
    """How many nats below its own component a row's floor lies. It changes the speed, never a draw.

    Infinity has every weight of a row that may move scored in float64.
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
    """Empty slots."""
    width = data.values.shape[1]
    shape = capacity, width + (width if data.diagonal else width * (width + WIDTH) // 2)
    return Components(
        np.zeros(capacity, HEAD),
        aligned(shape, np.float64),
        aligned(shape, np.float32),
        aligned((capacity, BLOCK), np.float32),
    )


def new_scratch(data: Data, capacity: int) -> Scratch:
    """Working memory for up to `capacity` slots."""
    rows, width = data.values.shape
    return Scratch(
        aligned((CHUNK + 4, width), np.float64),
        aligned((1 if data.diagonal else width, width), np.float64),
        aligned((width + 2, BLOCK), np.float32),
        np.zeros((2, BLOCK)),
        np.zeros(rows, np.int64),
        np.zeros(capacity, np.int64),
        np.zeros(capacity, np.int64),
        aligned((7, padded(capacity)), np.float64),
    )


@inline
def row_start(row: int) -> int:
    """Where a row of V starts within V."""
    group = row >> 3
    return (group + 1) * (32 * group + WIDTH * (row & 7))
