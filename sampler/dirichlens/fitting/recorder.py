"""A chain together with what is written down about it after each sweep."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.measures.entropy import entropies
from dirichlens.mixture.checkpoint import narrow, thinning
from dirichlens.mixture.identities import ComponentIds, LabelCodes, describe_seating
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.mixture.sampler import Sampler

_LIVE_POINTS = (96, 256)
"""Within these bounds, one for every eight rows, so that they cost less than the sweep."""
_SEATINGS_IN_FULL = 2000


@dataclass
class ChainRecord:
    """Some sweeps of one chain."""

    rows: list[dict[str, float]] = field(default_factory=list)
    """Each sweep's value of each traced quantity."""
    seatings: dict[int, dict[str, Any]] = field(default_factory=dict)
    draws: dict[int, Array] = field(default_factory=dict)
    priors: list[Floats] = field(default_factory=list)
    """The learned prior of each draw."""


@dataclass
class Recorder:
    """Runs a sampler and keeps its record."""

    sampler: Sampler
    identities: ComponentIds
    coded: LabelCodes | None

    def run(self, sweeps: int, record: ChainRecord) -> None:
        """Sweep that many times, adding to `record`."""
        sampler, clustering, options = self.sampler, self.sampler.clustering, self.sampler.options
        labels = clustering.labels
        for sweep in range(sampler.sweeps, sampler.sweeps + sweeps):
            moves = sampler.sweep()
            before, labels = labels, clustering.labels
            self.identities, parents = self.identities.follow(before, labels)
            state = {
                "components": clustering.used,
                "alpha": sampler.alpha,
                "log_joint": clustering.log_joint(sampler.alpha),
                "relative_entropy": self.live_estimate(sweep),
            }
            record.rows.append(state | moves._asdict() | {"moved": moves.moved / len(labels)})

            if (sweep + 1) % thinning(sweep, _SEATINGS_IN_FULL) == 0 or sweep + 1 == options.sweeps:
                seats = clustering.model.to_user_order(labels)
                record.seatings[sweep] = describe_seating(seats, self.identities.ids, parents, self.coded)
            kept = sweep + 1 - sampler.warmup
            # A run that may stop early cannot know its length, so it thins only as far as it has come.
            length = kept if options.stop_when_stable else options.sweeps - sampler.warmup
            if kept > 0 and kept % thinning(length, options.draws) == 0:
                record.draws[sweep] = narrow(clustering.model.to_user_order(self.identities.ids[labels]))
                record.priors += [clustering.model.base.learned] * options.learn_prior

    def live_estimate(self, sweep: int) -> float:
        """A cheap, unbiased estimate of the present partition's relative entropy."""
        sampler, options = self.sampler, self.sampler.options
        rng = generator(options.seed, sampler.index, sweep, Purpose.LIVE_MEASURE)
        points = int(np.clip(sampler.clustering.model.rows // 8, *_LIVE_POINTS))
        return (
            entropies(sampler.clustering, sampler.alpha, options.weights, points, rng).relative_entropy().mean
        )
