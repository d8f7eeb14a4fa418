"""One chain's transition: a Gibbs sweep, split-merge proposals, alpha, and now and then the prior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dirichlens.arrays import Array
from dirichlens.mixture.checkpoint import ChainState
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.course import Course
from dirichlens.mixture.learning import HYPERPRIOR, redraw, tuned
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure, alpha_prior, draw_alpha
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.mixture.search.schedule import search, strength
from dirichlens.mixture.starts import starting_labels
from dirichlens.options import FitOptions

_MOST_PROPOSALS = 20
# In few dimensions, dealing out this many rows costs about what Python spends on a sweep anyway.
_SPARE_ROWS = 3000
# The search ends on a peak. The rest of warm-up lets the exact moves come down to typical partitions.
_SEARCH_SHARE, _WEAK_SEARCH_SHARE, _SHORTEST_SEARCH = 0.8, 0.25, 30
# A prior learned from a few random components would say that there are no others. So it is left as it starts
# for the first share of warm-up, tuned until the second, and kept from tying the shapes together at first.
_TUNING_SHARES, _LOOSE_UNTIL = (0.15, 0.8), 0.6
_LEARNING_EVERY, _MANY_DIMS = 4, 32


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
    course: Course
    alpha: float
    sweeps: int = 0
    proposals: int | None = None

    @classmethod
    def start(cls, model: Model, options: FitOptions, index: int, course: Course, init: Array | None) -> Self:
        """Start chain number `index`, at the labels `init` if given."""
        rng = generator(options.seed, index, 0, Purpose.START)
        clustering = Clustering(
            model, starting_labels(model, index, rng) if init is None else init[model.order]
        )
        prior = alpha_prior(options)
        alpha = options.alpha or prior.alpha_shape / prior.alpha_rate
        return cls(clustering, options, index, course, alpha, proposals=options.split_merge)

    @classmethod
    def restore(
        cls, model: Model, options: FitOptions, index: int, course: Course, state: ChainState
    ) -> Self:
        """Continue from what `state` gave."""
        clustering = Clustering(model.under(model.base.at(state.prior)), state.labels[model.order])
        return cls(clustering, options, index, course, state.alpha, state.sweeps, state.proposals)

    @property
    def warmup(self) -> int:
        return self.course.warmup

    def state(self) -> ChainState:
        """All that the coming draws depend on, apart from the data and the options."""
        model = self.clustering.model
        labels = model.to_user_order(self.clustering.labels)
        prior = model.base.learned if self.options.learn_prior else None
        return ChainState(labels, self.alpha, self.sweeps, self.warmup, self.proposals, prior)

    def sweep(self) -> Moves:
        """Advance by one sweep. Past warm-up, every part of it leaves the posterior invariant."""
        clustering, options = self.clustering, self.options
        rng = generator(options.seed, self.index, self.sweeps, Purpose.SWEEP)
        strong = strength(clustering.model.dims, learning=options.learn_prior)
        longest = self.course.search * _SEARCH_SHARE * self.warmup
        shortest = min(longest, max(_WEAK_SEARCH_SHARE * self.warmup, _SHORTEST_SEARCH))
        searching = strong * longest + (1 - strong) * shortest
        keeps = self.course.keeps_prior
        # The first and the last sweep before which the prior is tuned.
        first, last = (0, self.warmup) if keeps else (share * self.warmup for share in _TUNING_SHARES)
        tuning = self.sweeps < last or keeps
        due = self.sweeps % _LEARNING_EVERY == 0 or self.sweeps + 1 > last
        if options.learn_prior and first <= self.sweeps <= last and due and self.warmup:
            # In few dimensions, the likeliest prior for a start's many components would preserve them.
            self._tune(tuned if keeps or strong == 1 else redraw, rng)
        if self.sweeps < searching:
            # Heat multiplies components, and with a learned prior nothing would stop alpha from following.
            alpha = options.alpha or (1.0 if options.learn_prior else self.alpha)
            progress = self.sweeps / searching if self.course.heat else 1.0
            moves = Moves(search(clustering, alpha, rng, progress, strong))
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
            self.alpha = draw_alpha(
                self.alpha, clustering.used, clustering.model.rows, alpha_prior(options), rng
            )
        self.sweeps += 1
        # An exact draw takes a matrix of random numbers for each component, which in many dimensions is dear.
        every = _LEARNING_EVERY * (1 + (clustering.model.base.joint_dims > _MANY_DIMS))
        if options.learn_prior and not tuning and self.sweeps % every == 0:
            clustering.adopt(redraw(clustering.model.base, clustering.spectra(), rng))
        return moves

    def _tune(self, step: Callable[..., BaseMeasure], rng: np.random.Generator) -> None:
        clustering, base, hyperprior = self.clustering, self.clustering.model.base, HYPERPRIOR
        if self.sweeps < _LOOSE_UNTIL * self.warmup:
            hyperprior = hyperprior._replace(extra_df=(hyperprior.extra_df[0], 2 * base.joint_dims + 2))
        clustering.adopt(step(base, clustering.spectra(), rng, hyperprior))

    def _affordable_proposals(self) -> int:
        """As many as deal out, on average, a quarter of the rows and some spare ones.

        It is fixed when warm-up ends: a number that followed the state would bias the chain.
        """
        shares = self.clustering.sizes / self.clustering.model.rows
        model = self.clustering.model
        rows = model.rows / 4 + _SPARE_ROWS / (1 + (model.dims / 16) ** 2)
        # In many dimensions each costs more, and hardly any is accepted.
        most = np.interp(model.dims, (16, 64), (_MOST_PROPOSALS, 4))
        return int(np.clip(rows / (model.rows * np.sum(shares**3)), 1, most))
