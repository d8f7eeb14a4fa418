"""Try another grouping of some components' rows, off to the side, and keep it if it is better."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dirichlens.arrays import Array, Indices
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.kernels.factors import build
from dirichlens.mixture.kernels.gibbs import sweep
from dirichlens.mixture.kernels.rivals import second_choices
from dirichlens.mixture.kernels.settling import total_evidence
from dirichlens.mixture.kernels.state import TRIAL, Visit

COOLING = (0.5, 0.7, 1.0, 1.0, 1.5)
"""Powers for the sweeps that refine a trial. The hot ones undo the arbitrary part of its first guess."""
_MARGIN = 9.0


def choices_without(clustering: Clustering, component: int) -> Indices:
    """Where each row of the component would go if it closed. There must be another component."""
    rows = clustering.members(component)
    largest_first = clustering.occupied[np.argsort(-clustering.sizes, kind="stable")]
    choices = np.empty(len(rows), np.int64)
    second_choices(*clustering.arrays, largest_first, component, rows, choices)
    return choices


@dataclass
class Trials:
    """A clustering under search."""

    clustering: Clustering
    log_alpha: float
    slack: float
    """The mean loss in log joint that is still accepted."""
    rng: np.random.Generator
    work: int = 0
    """Rows that trials have handled."""

    def accepts(self, gain: float) -> bool:
        """The Metropolis rule at temperature `slack`."""
        return gain > -self.slack * self.rng.exponential()

    def rows_of(self, components: Sequence[int] | Array) -> Indices:
        """The rows of some components, in ascending order."""
        return np.sort(np.concatenate([self.clustering.members(component) for component in components]))

    def evidence(self, components: Sequence[int] | Array) -> float:
        """What some components contribute to the log joint."""
        return total_evidence(
            self.clustering.data, self.clustering.components, np.asarray(components), self.log_alpha
        )

    def merged_evidence(self, rows: Indices) -> float:
        """What these rows would contribute as one component."""
        build(*self.clustering.arrays, TRIAL, rows)
        return self.evidence([TRIAL])

    def regroup(
        self, old: Sequence[int] | Array, rows: Indices, groups: Array, powers: Sequence[float] = COOLING
    ) -> None:
        """Try `groups`, numbered from 0 and then refined, for all the `rows` of the `old` components."""
        clustering, count = self.clustering, int(groups.max()) + 1
        clustering.reserve(count)
        new = clustering.partition.order[clustering.used : clustering.used + count]
        labels = np.empty(clustering.model.rows, np.int64)
        labels[rows] = new[groups]
        for group, component in enumerate(new):
            build(*clustering.arrays, component, rows[groups == group])
        for power in powers if count > 1 else ():
            visit = Visit(rows, self.rng.random(len(rows)), labels, new, -math.inf, power, _MARGIN / power)
            if not sweep(*clustering.arrays, visit, count, 0)[2] and power >= 1:
                break
        self.work += len(rows)
        if self.accepts(self.evidence(new) - self.evidence(old)):
            clustering.partition.labels[rows] = labels[rows]
            clustering.used += count
            clustering.settle()
