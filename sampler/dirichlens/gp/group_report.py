"""Which groups of units there are, and on which latent dimensions each depends."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.gp.inputs import Inputs
from dirichlens.gp.verdict import IN_USE, BoundReport, Outcome, Record, Spread, judge

# Restarts agree from this adjusted Rand index upwards.
_ALIKE = 0.8


class Grouping(NamedTuple):
    """One restart's tables, and the probability of each modelled unit at each of them."""

    outcome: Outcome
    shares: Floats

    @property
    def tables(self) -> Array:
        """The tables that are some unit's likeliest, largest first."""
        sizes = np.bincount(self.shares.argmax(axis=0))
        return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]

    @property
    def groups(self) -> Array:
        """Each modelled unit's place in `tables`."""
        return np.asarray(self.shares[self.tables].argmax(axis=0))


class Group(Record):
    """Units that share relevance weights and a signal-to-noise ratio. All counting is from 0."""

    units: list[int]
    relevance: list[float]
    in_use: list[int]
    noise: float
    """The share of the units' variance that the model takes for noise."""


class GroupReport(BoundReport):
    """The summary of groups of units."""

    groups: list[Group]
    """Largest first."""
    group_count: Spread
    agreement: list[float]
    """The adjusted Rand index between each restart's groups and the best one's."""
    constant_units: list[int]


def group_report(
    inputs: Inputs, groupings: Sequence[Grouping], *, truncation: int, steps: int, climbing: bool, final: bool
) -> GroupReport:
    # Only workers get here, and the API process is spared the import.
    from sklearn.metrics import adjusted_rand_score

    assert inputs.varying is not None
    bounds = [grouping.outcome.bound for grouping in groupings]
    best = int(np.argmax(bounds))
    outcome, labels, units = groupings[best].outcome, groupings[best].groups, np.flatnonzero(inputs.varying)
    groups = [
        Group(
            units=units[labels == group].tolist(),
            relevance=outcome.relevance[table, outcome.order].tolist(),
            in_use=np.flatnonzero(outcome.supported[table, outcome.order] >= IN_USE).tolist(),
            noise=min(1.0, outcome.noise[table]),
        )
        for group, table in enumerate(groupings[best].tables)
    ]
    agreement = [float(adjusted_rand_score(labels, grouping.groups)) for grouping in groupings]
    agreeing = [index >= _ALIKE for index in agreement]
    verdict, advice = judge(climbing, agreeing, "the groups")
    notices = list(inputs.notices)
    if not climbing and len(groups) == truncation:
        notices.append(f"All {truncation} tables are taken, so there may be more groups. Raise truncation.")
    return GroupReport(
        verdict=verdict,
        advice=advice,
        notices=notices,
        bound=bounds,
        best=best,
        agreeing=agreeing,
        rows=len(inputs.values),
        dims=len(units),
        steps=steps,
        final=final,
        groups=groups,
        group_count=Spread.of([len(grouping.tables) for grouping in groupings], best),
        agreement=agreement,
        constant_units=np.flatnonzero(~inputs.varying).tolist(),
    )
