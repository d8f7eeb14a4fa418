"""One partition with its components' factors, and the exact moves on it."""

import math

import numpy as np

from dirichlens.arrays import Array, Indices
from dirichlens.mixture.kernels.gibbs import sweep
from dirichlens.mixture.kernels.settling import settle, total_evidence
from dirichlens.mixture.kernels.split_merge import split_merge
from dirichlens.mixture.kernels.state import (
    SPARES,
    Components,
    Data,
    Partition,
    Scratch,
    Visit,
    new_components,
    new_scratch,
)
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.spectra import Spectra

# With the floor this far down, the ruled-out components leave about one draw in a thousand in doubt.
_MARGIN = 7.0


class Clustering:
    """A partition of a model's rows, in the sampler's row order.

    Between moves it is settled: every factor is as built from its rows, so the labels are the whole state.
    """

    def __init__(self, model: Model, labels: Array) -> None:
        self.model, self.data = model, model.data
        none = np.empty(0, np.int64)
        self.components = new_components(self.data, 0)
        self.partition = Partition(np.empty(model.rows, np.int64), none, np.empty(model.rows, np.int64), none)
        self.used = 0
        self._moving = 0.0
        """The share of rows that the last sweep moved. It chooses how to sweep, and changes no draw."""
        self.assign(labels)

    def assign(self, labels: Array) -> None:
        """Replace the partition. Components with smaller labels count as older."""
        names, compact = np.unique(labels, return_inverse=True)
        self.used = 0
        self.reserve(len(names))
        self.used = len(names)
        self.partition.order.sort()
        self.partition.labels[:] = self.occupied[compact]
        self.components.scalars["changed"] = 1
        self.settle()

    def adopt(self, base: BaseMeasure) -> None:
        """Keep the partition, under another prior."""
        # The old copy of the rows goes before the new one is made.
        self.model = self.model.without_data()
        del self.data
        self.model = self.model.under(base)
        self.data = self.model.data
        self.components.scalars["changed"] = 1
        self.settle()

    def spectra(self) -> Spectra:
        """Of the components, oldest first."""
        base, points = self.model.base, self.data.values[:, : self.model.dims]
        groups = (points[self.members(component)] for component in self.occupied)
        return Spectra.of(groups, base.kappa, diagonal=base.diagonal)

    @property
    def arrays(self) -> tuple[Data, Components, Scratch]:
        """The first arguments of most kernels. `reserve` may replace them."""
        return self.data, self.components, self.scratch

    @property
    def occupied(self) -> Indices:
        """The storage indices of the components in use, oldest first."""
        return self.partition.order[: self.used]

    @property
    def sizes(self) -> Array:
        """The components' row counts, oldest first."""
        return self.components.scalars["count"][self.occupied]

    @property
    def labels(self) -> Indices:
        """Each row's component, numbered from the oldest."""
        numbers = np.empty(len(self.components.scalars), np.int64)
        numbers[self.occupied] = np.arange(self.used)
        return numbers[self.partition.labels]

    def members(self, component: int) -> Indices:
        """The rows of a component, as of the last `settle`."""
        return self.partition.members[self.partition.starts[component] : self.partition.starts[component + 1]]

    def reserve(self, free: int) -> None:
        """Make room for that many more components."""
        old, partition = self.components, self.partition
        if self.used + free <= len(partition.order):
            return
        capacity = SPARES + (self.used + free) * 5 // 4 + 8
        self.components = new_components(self.data, capacity)
        for grown, array in zip(self.components, old, strict=True):
            grown[: len(array)] = array
        self.scratch = new_scratch(self.data, capacity)
        added = np.arange(SPARES + len(partition.order), capacity, dtype=np.int64)
        starts = np.full(capacity + 1, self.model.rows, np.int64)
        starts[: len(partition.starts)] = partition.starts
        self.partition = partition._replace(order=np.append(partition.order, added), starts=starts)

    def settle(self) -> None:
        """Rebuild what changed from its rows, which also keeps rounding errors from building up."""
        self.used = settle(*self.arrays, self.partition, self.used)

    def log_joint(self, alpha: float) -> float:
        """log p(X, partition | alpha), in the units of the modelled matrix."""
        rows = self.model.rows
        evidence: float = total_evidence(self.data, self.components, self.occupied, math.log(alpha))
        volume = float(rows * self.model.base.log_volume)
        return evidence + math.lgamma(alpha) - math.lgamma(alpha + rows) - volume

    def gibbs(
        self, alpha: float, rng: np.random.Generator, *, power: float = 1.0, margin: float | None = None
    ) -> int:
        """Sweep once and return how many rows moved. Any `power` but 1 is for warm-up only."""
        rows = self.model.visiting_order(rng)
        uniforms = rng.random(len(rows))
        if margin is None:
            margin = math.inf if self._crowded else (_MARGIN + math.log(self.used)) / power
        visit = Visit(rows, uniforms, *self.partition[:2], math.log(alpha), power, margin)
        position = moved = 0
        while position < len(rows):
            self.reserve(1)
            visit = visit._replace(choices=self.partition.order)
            position, self.used, moves = sweep(*self.arrays, visit, self.used, position)
            moved += moves
        self.settle()
        self._moving = moved / len(rows)
        return moved

    @property
    def _crowded(self) -> bool:
        """Whether so many rows move that screening costs more than it saves. The line is a measured one."""
        return len(self.scratch.table) > 0 and self._moving > 0.25 + self.model.dims**2 / 1000

    def split_merge(self, alpha: float, rng: np.random.Generator, proposals: int) -> tuple[int, int]:
        """Make Metropolis proposals, and return the numbers of splits and merges accepted."""
        if not proposals:
            return 0, 0
        self.reserve(proposals)
        self.used, splits, merges = split_merge(
            *self.arrays, self.partition, self.used, math.log(alpha), proposals, rng
        )
        return splits, merges
