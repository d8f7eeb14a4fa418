"""One fold in one count of axes: a short chain that never sees the fold's rows, and then scores them."""

from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.fitting.dealing import training_rows
from dirichlens.fitting.held_out import MIXTURE, Split
from dirichlens.fitting.without import as_scored, for_fold
from dirichlens.measures.blurring import DRAWS, Students, blurred_reference, blurred_scores
from dirichlens.measures.entropy import scores
from dirichlens.measures.one_component import MOST_ROWS, gaussian_and_t
from dirichlens.measures.predictive import Predictive
from dirichlens.mixture.checkpoint import ChainState
from dirichlens.mixture.course import Course
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure, spread_of
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.mixture.sampler import Sampler
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.quantities import BLURS

_SCORED_EVERY, _SCORED_IN_WARMUP_EVERY = 2, 8
_BLURRED_AT_ONCE = 16_384


class Space(NamedTuple):
    """What the folds of a round share."""

    prepared: Prepared
    split: Split
    base: BaseMeasure
    mean: Floats
    spread: Floats
    """With `mean`, that of q. Since q has seen every row, it can only lower the score."""

    @classmethod
    def of(cls, prepared: Prepared, split: Split, options: FitOptions) -> "Space":
        values = as_scored(prepared, split)
        used = values[split.folds >= 0]
        spread = spread_of(used)
        spread = spread if spread.all() else np.where(spread, spread, spread_of(values))
        return cls(
            prepared, split, BaseMeasure.for_run(values[prepared.sampled], options), used.mean(axis=0), spread
        )

    def standardised(self, rows: Array) -> Floats:
        return np.asarray((self.prepared.values[rows] - self.mean) / self.spread)


class Fold:
    """Its methods write its rows' part of `gains`, which is as in `Scores`."""

    def __init__(
        self, space: Space, options: FitOptions, number: int, course: Course, state: ChainState | None
    ) -> None:
        space = space._replace(prepared=for_fold(space.prepared, space.split, number))
        values, self._space, self._number = space.prepared.values, space, number
        self._train = training_rows(space.prepared, space.split, number)
        stand_ins = np.full(len(values), self._train[0])
        stand_ins[self._train] = self._train
        test = np.flatnonzero(space.split.folds == number)
        # Scoring, like sweeping, is fastest with like rows side by side.
        self._test = test[Model(values[test], space.base).order]
        squares = np.square(space.standardised(self._test)) + np.log(2 * np.pi)
        self._reference = -squares.sum(axis=1) / 2 - np.log(space.spread).sum()
        # These numbers are no main chain's, and all start from some compact groups.
        chain = Model(values, space.base, stand_ins), options, 4 * (2**20 + number) + 3, course
        self.sampler = Sampler.start(*chain, None) if state is None else Sampler.restore(*chain, state)

    def score_simple_densities(self, gains: Array) -> None:
        space, rng = self._space, generator(self.sampler.options.seed, self._number, 1, Purpose.FOLDS)
        train = space.standardised(rng.permutation(self._train)[:MOST_ROWS])
        for place, density in enumerate(gaussian_and_t(train, rng), start=1):
            if density is not None:
                found = density.logpdf(space.standardised(self._test)) - np.log(space.spread).sum()
                gains[0, place, self._test] = found - self._reference
                self._blur(
                    density.as_mixture().in_units(0, space.prepared.units / space.spread), gains[1:, place]
                )

    def sweep(self, gains: Array) -> None:
        """In warm-up each score replaces the last. After it, the draws' densities are averaged."""
        sampler = self.sampler
        sampler.sweep()
        kept = sampler.sweeps - sampler.warmup
        if kept % (_SCORED_EVERY if kept > 0 else _SCORED_IN_WARMUP_EVERY) and sampler.sweeps > 1:
            return
        values, weights = self._space.prepared.values, sampler.options.weights
        found = scores(sampler.clustering, sampler.alpha, weights, values, self._test) - self._reference
        if (count := kept // _SCORED_EVERY) > 1:
            found = np.logaddexp(gains[0, MIXTURE, self._test] + np.log(count - 1), found) - np.log(count)
        gains[0, MIXTURE, self._test] = found

    def score_blurred(self, gains: Array) -> None:
        """Under the chain's present mixture."""
        space, sampler, model = self._space, self.sampler, self.sampler.clustering.model
        values, labels = model.values[model.order], sampler.clustering.labels
        mixture = Predictive(
            values, labels, sampler.alpha, model.base, sampler.options.weights
        )._as_students()
        self._blur(mixture.in_units(space.mean, space.prepared.units), gains[1:, MIXTURE])

    def _blur(self, mixture: Students, gains: Array) -> None:
        """Every density meets the same noise, so that it cancels between them."""
        space, blurs = self._space, BLURS[1 : 1 + len(gains)]
        rng = generator(self.sampler.options.seed, self._number, 2, Purpose.FOLDS)
        spread = space.spread / space.prepared.units
        for start in range(0, len(self._test) if blurs else 0, _BLURRED_AT_ONCE):
            test = self._test[start : start + _BLURRED_AT_ONCE]
            rows, noise = (
                space.standardised(test) * spread,
                rng.standard_normal((DRAWS, len(test), len(spread))),
            )
            gains[:, test] = blurred_scores(mixture, rows, noise, blurs) - blurred_reference(
                spread, rows, noise, blurs
            )
