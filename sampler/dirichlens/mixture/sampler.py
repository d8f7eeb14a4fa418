"""One chain's transition: a Gibbs sweep, split-merge proposals, then alpha."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dirichlens.arrays import Array
from dirichlens.mixture.checkpoint import ChainState
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import draw_alpha
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.mixture.search.schedule import search
from dirichlens.mixture.starts import starting_labels
from dirichlens.options import FitOptions

_MOST_PROPOSALS = 20
# In few dimensions, dealing out this many rows costs about what Python spends on a sweep anyway.
_SPARE_ROWS = 3000
# The search ends on a peak. The rest of warm-up lets the exact moves come down to typical partitions.
_SEARCH_SHARE = 0.8


class Moves(NamedTuple):
    """What happened in a sweep."""

    moved: int
    proposals: int = 0
    splits: int = 0
    merges: int = 0


@dataclass
class Sampler:
    """A chain in memory."""

    clustering: Clustering
    options: FitOptions
    index: int
    warmup: int
    alpha: float
    sweeps: int = 0
    proposals: int | None = None

    @classmethod
    def start(cls, model: Model, options: FitOptions, index: int, init: Array | None) -> Self:
        """Start chain number `index`, at the labels `init` if given."""
        rng = generator(options.seed, index, 0, Purpose.START)
        clustering = Clustering(
            model, starting_labels(model, index, rng) if init is None else init[model.order]
        )
        alpha = options.alpha or options.prior.alpha_shape / options.prior.alpha_rate
        return cls(clustering, options, index, options.warmup_sweeps, alpha, proposals=options.split_merge)

    @classmethod
    def restore(cls, model: Model, options: FitOptions, index: int, state: ChainState) -> Self:
        """Continue from what `state` gave."""
        clustering = Clustering(model, state.labels[model.order])
        return cls(clustering, options, index, state.warmup, state.alpha, state.sweeps, state.proposals)

    def state(self) -> ChainState:
        """All that the coming draws depend on, apart from the data and the options."""
        labels = self.clustering.model.to_user_order(self.clustering.labels)
        return ChainState(labels, self.alpha, self.sweeps, self.warmup, self.proposals)

    def sweep(self) -> Moves:
        """Advance by one sweep. Past warm-up, every part of it leaves the posterior invariant."""
        clustering, options = self.clustering, self.options
        rng = generator(options.seed, self.index, self.sweeps, Purpose.SWEEP)
        searching = options.search * _SEARCH_SHARE * self.warmup
        if self.sweeps < searching:
            moves = Moves(search(clustering, self.alpha, rng, self.sweeps / searching))
        else:
            if self.proposals is None and self.sweeps >= self.warmup:
                self.proposals = self._affordable_proposals()
            proposals = self._affordable_proposals() if self.proposals is None else self.proposals
            moves = Moves(
                clustering.gibbs(self.alpha, rng),
                proposals,
                *clustering.split_merge(self.alpha, rng, proposals),
            )
        if options.alpha is None:
            self.alpha = draw_alpha(self.alpha, clustering.used, clustering.model.rows, options.prior, rng)
        self.sweeps += 1
        return moves

    def _affordable_proposals(self) -> int:
        """As many as deal out, on average, a quarter of the rows and some spare ones.

        It is fixed when warm-up ends: a number that followed the state would bias the chain.
        """
        shares = self.clustering.sizes / self.clustering.model.rows
        model = self.clustering.model
        rows = model.rows / 4 + _SPARE_ROWS / (1 + (model.dims / 16) ** 2)
        return int(np.clip(rows / (model.rows * np.sum(shares**3)), 1, _MOST_PROPOSALS))
