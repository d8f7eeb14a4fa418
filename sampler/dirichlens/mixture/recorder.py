"""A chain together with what is written down about it after each sweep."""

from dataclasses import dataclass, field
from typing import Any

from dirichlens.arrays import Array
from dirichlens.measures.entropy import entropies
from dirichlens.mixture.checkpoint import narrow, thinning
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.mixture.sampler import Sampler
from dirichlens.mixture.tables import Guests, Tables, describe_seating

_LIVE_POINTS = 256
_SEATINGS_IN_FULL = 2000


@dataclass
class Record:
    """Some sweeps of one chain."""

    rows: list[tuple[float, ...]] = field(default_factory=list)
    """One value for each of `checkpoint.TRACES`."""
    seatings: dict[int, dict[str, Any]] = field(default_factory=dict)
    draws: dict[int, Array] = field(default_factory=dict)


@dataclass
class Recorder:
    """Runs a sampler and keeps its record."""

    sampler: Sampler
    tables: Tables
    guests: Guests | None
    """In the sampler's row order."""

    def run(self, sweeps: int, record: Record) -> None:
        """Sweep that many times, adding to `record`."""
        sampler, clustering, options = self.sampler, self.sampler.clustering, self.sampler.options
        labels = clustering.labels
        for sweep in range(sampler.sweeps, sampler.sweeps + sweeps):
            moved, *proposed = sampler.sweep()
            before, labels = labels, clustering.labels
            self.tables, parents = self.tables.follow(before, labels)
            state = (
                clustering.used,
                sampler.alpha,
                clustering.log_joint(sampler.alpha),
                self.live_estimate(sweep),
            )
            record.rows.append((*state, moved / len(labels), *proposed))

            if (sweep + 1) % thinning(sweep, _SEATINGS_IN_FULL) == 0 or sweep + 1 == options.sweeps:
                record.seatings[sweep] = describe_seating(labels, self.tables.ids, parents, self.guests)
            kept = sweep + 1 - sampler.warmup
            # A run that may stop early cannot know its length, so it thins only as far as it has come.
            length = kept if options.stop_when_stable else options.sweeps - sampler.warmup
            if kept > 0 and kept % thinning(length, options.draws) == 0:
                record.draws[sweep] = narrow(clustering.model.to_user_order(self.tables.ids[labels]))

    def live_estimate(self, sweep: int) -> float:
        """A cheap, unbiased estimate of the present partition's relative entropy."""
        sampler, options = self.sampler, self.sampler.options
        rng = generator(options.seed, sampler.index, sweep, Purpose.LIVE_MEASURE)
        return (
            entropies(sampler.clustering, sampler.alpha, options.weights, _LIVE_POINTS, rng)
            .relative_entropy()
            .mean
        )
