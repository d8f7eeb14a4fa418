"""Try another grouping of some components' rows, off to the side, and keep it if it is better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dirichlens.arrays import Array, Indices
from dirichlens.mixture.kernels.factors import build
from dirichlens.mixture.kernels.gibbs import sweep
from dirichlens.mixture.kernels.rivals import second_choices
from dirichlens.mixture.kernels.settling import total_evidence
from dirichlens.mixture.kernels.state import Visit
from dirichlens.mixture.seating import Seating

COOLING = (0.5, 0.7, 1.0, 1.0, 1.5)
"""Powers for the sweeps that refine a trial. The hot ones undo the arbitrary part of its first guess."""
_MARGIN = 9.0


@dataclass
class Trials:
    """A seating under search."""

    seating: Seating
    log_alpha: float
    slack: float
    """The mean loss in log joint that is still accepted."""
    rng: np.random.Generator
    work: int = 0
    """Rows that trials have handled."""

    def accepts(self, gain: float) -> bool:
        """The Metropolis rule at temperature `slack`."""
        return gain > -self.slack * self.rng.exponential()

    def rows_of(self, slots: Sequence[int] | Array) -> Indices:
        """The rows of some slots, in ascending order."""
        return np.sort(np.concatenate([self.seating.members(slot) for slot in slots]))

    def second_choices(self, slot: int) -> Indices:
        """Where each row of the slot would go if it closed. There must be another slot."""
        seating, rows = self.seating, self.seating.members(slot)
        largest_first = seating.slots[np.argsort(-seating.sizes, kind="stable")]
        choices = np.empty(len(rows), np.int64)
        second_choices(seating.data, seating.components, seating.scratch, largest_first, slot, rows, choices)
        return choices

    def evidence(self, slots: Sequence[int] | Array) -> float:
        """What some slots contribute to the log joint."""
        return total_evidence(self.seating.data, self.seating.components, np.asarray(slots), self.log_alpha)

    def merged_evidence(self, rows: Indices) -> float:
        """What these rows would contribute as one component."""
        build(self.seating.data, self.seating.components, self.seating.scratch, 0, rows)
        return self.evidence([0])

    def regroup(
        self, old: Sequence[int] | Array, rows: Indices, groups: Array, powers: Sequence[float] = COOLING
    ) -> None:
        """Try `groups`, numbered from 0 and then refined, for all the `rows` of the slots `old`."""
        seating, count = self.seating, int(groups.max()) + 1
        seating.reserve(count)
        state = seating.data, seating.components, seating.scratch
        new = seating.partition.slots[seating.used : seating.used + count]
        labels = np.empty(seating.model.rows, np.int64)
        labels[rows] = new[groups]
        for group, slot in enumerate(new):
            build(*state, slot, rows[groups == group])
        for power in powers if count > 1 else ():
            visit = Visit(rows, self.rng.random(len(rows)), labels, new, -math.inf, power, _MARGIN / power)
            if not sweep(*state, visit, count, 0)[2] and power >= 1:
                break
        self.work += len(rows)
        if self.accepts(self.evidence(new) - self.evidence(old)):
            seating.partition.labels[rows] = labels[rows]
            seating.used += count
            seating.settle()
