"""Cross-validation: a short chain for each fold, which never sees that fold's rows and then scores them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.blas import one_thread
from dirichlens.errors import InputError
from dirichlens.fitting.held_out import MIXTURE, HeldOut, Split
from dirichlens.fitting.schedule import CHECKED_EVERY, Schedule
from dirichlens.fitting.threads import Spread, in_turn
from dirichlens.measures.entropy import scores
from dirichlens.measures.one_component import MOST_ROWS, gaussian_and_t
from dirichlens.mixture.checkpoint import ChainState
from dirichlens.mixture.course import Course
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure, spread_of
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.mixture.sampler import Sampler
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.steps import Input

_FEWEST_ROWS = 8
TOO_FEW = f"There is no held-out figure: it takes {_FEWEST_ROWS} distinct rows, in at least two groups."
_SCORED_EVERY, _SCORED_IN_WARMUP_EVERY = 2, 8
_MOST_WITHOUT_SEARCH = 12


def fold_groups(options: FitOptions, given: Input, groups: Any) -> Any:
    """What marks the rows that belong together, if anything does."""
    if groups is not None:
        return groups
    if not options.fold_by_label:
        return given.origins.groups if given.origins else None
    if given.labels is None:
        raise InputError(
            "Keeping rows with the same label in one fold needs labels, and these rows have none."
        )
    return given.labels


def split_rows(
    prepared: Prepared, options: FitOptions, groups: Array | None, share: float = 1.0
) -> Split | None:
    """Folds follow from the seed and the count of rows, so that layers over the same examples share them."""
    count, rng = len(prepared.values), generator(options.seed, 0, 0, Purpose.FOLDS)
    first = np.arange(count) if prepared.stand_ins is None else prepared.stand_ins
    ranks = rng.permutation(count)[first]
    codes = ranks
    if groups is not None:
        names, codes = np.unique(groups, return_inverse=True)
        codes = rng.permutation(len(names))[codes][first]
    used = ranks < share * count
    used[prepared.wild] = False
    folds = np.full(count, -1)
    names, folds[used] = np.unique(codes[used] % options.folds, return_inverse=True)
    enough = len(names) > 1 and len(np.unique(first[used])) >= _FEWEST_ROWS
    if not enough or any(len(np.unique(first[used & (folds != fold)])) < 2 for fold in range(len(names))):
        return None
    return Split(folds, codes)


@dataclass
class _Fold:
    sampler: Sampler
    test: Array
    reference: Floats
    """log q of the test rows."""

    def run(self, until: int, gains: Floats) -> None:
        """In warm-up each score replaces the last. After it, the draws' densities are averaged."""
        sampler = self.sampler
        while sampler.sweeps < until:
            sampler.sweep()
            kept = sampler.sweeps - sampler.warmup
            if kept % (_SCORED_EVERY if kept > 0 else _SCORED_IN_WARMUP_EVERY) and sampler.sweeps > 1:
                continue
            values, weights = sampler.clustering.model.values, sampler.options.weights
            found = scores(sampler.clustering, sampler.alpha, weights, values, self.test) - self.reference
            if (count := kept // _SCORED_EVERY) > 1:
                found = np.logaddexp(gains[self.test] + np.log(count - 1), found) - np.log(count)
            gains[self.test] = found


class Folds:
    """Their chains depend on nothing but the data and the options, and so not on how they are advanced."""

    def __init__(self, prepared: Prepared, options: FitOptions, held_out: HeldOut) -> None:
        self._prepared, self.held_out = prepared.cleaned or prepared, held_out
        self._options, self._schedule = options, Schedule.of(options)
        warmup = held_out.chains[0].warmup if held_out.chains else self._schedule.fold_warmup
        self.sweeps = warmup + self._schedule.fold_kept
        self.ended: list[ChainState] = []
        """The chains' last states, if they finished in this process."""
        # Spare components cost a fold next to nothing, since the ladder has the simpler densities anyway.
        search = not options.learn_prior or self._prepared.projection.dims > _MOST_WITHOUT_SEARCH
        self._course = Course(warmup, search)
        self._folds = [self._fold(fold, state) for fold, state in enumerate(held_out.chains)]

    @classmethod
    def start(
        cls, prepared: Prepared, options: FitOptions, groups: Array | None = None, share: float = 1.0
    ) -> Self | None:
        """Score the first two rungs and seat the chains, on a `share` of the rows, if that is enough."""
        split = options.folds and split_rows(prepared.cleaned or prepared, options, groups, share)
        if not split:
            return None
        schedule, sizes = Schedule.of(options), np.bincount(split.folds + 1)[1:]
        enough = int(np.searchsorted(sizes.cumsum(), schedule.enough_scored)) + 1
        count = min(len(sizes), max(enough, schedule.fewest_folds))
        gains = np.tile(np.where((split.folds < 0) | (split.folds >= count), np.nan, 0), (4, 1))
        folds = cls(prepared, options, HeldOut(split, gains, []))
        with one_thread():
            for fold in range(count):
                test, rng = (
                    np.flatnonzero(split.folds == fold),
                    generator(options.seed, fold, 1, Purpose.FOLDS),
                )
                train = folds.train(fold)
                train, standard = train[rng.permutation(len(train))[:MOST_ROWS]], folds._standardised(test)
                gaussian, t = gaussian_and_t(folds._standardised(train), standard, rng)
                reference = _log_normal(standard)
                gains[1, test], gains[2, test] = (
                    0 if gaussian is None else gaussian - reference,
                    t - reference,
                )
        folds._folds = [folds._fold(fold, None) for fold in range(count)]
        folds._keep(gains)
        return folds

    @cached_property
    def _reference(self) -> tuple[Floats, Floats]:
        """The means and spreads of q. Since it has seen every row, it can only lower the figure."""
        values = self._prepared.values
        used = values[self.held_out.split.folds >= 0]
        spread = spread_of(used)
        return used.mean(axis=0), spread if spread.all() else np.where(spread, spread, spread_of(values))

    @cached_property
    def _base(self) -> BaseMeasure:
        return BaseMeasure.for_run(self._prepared.values[self._prepared.sampled], self._options)

    def _standardised(self, rows: Array) -> Floats:
        return np.asarray((self._prepared.values[rows] - self._reference[0]) / self._reference[1])

    def train(self, fold: int) -> Array:
        """The rows that a fold's chain samples."""
        folds = self.held_out.split.folds
        rows = np.arange(len(folds))[self._prepared.sampled]
        return np.asarray(rows[(folds[rows] >= 0) & (folds[rows] != fold)])

    def _fold(self, fold: int, state: ChainState | None) -> _Fold:
        values, train = self._prepared.values, self.train(fold)
        stand_ins = np.full(len(values), train[0])
        stand_ins[train] = train
        model = Model(values, self._base, stand_ins)
        test = np.flatnonzero(self.held_out.split.folds == fold)
        reference = _log_normal(self._standardised(test)) - np.log(self._reference[1]).sum()
        # Scoring, like sweeping, is fastest with like rows side by side.
        order = Model(values[test], self._base).order
        # These numbers are no main chain's, and all start from some compact groups.
        chain = model, self._options, 4 * (2**20 + fold) + 3, self._course
        sampler = Sampler.start(*chain, None) if state is None else Sampler.restore(*chain, state)
        return _Fold(sampler, test[order], reference[order])

    @property
    def sweeps_done(self) -> int:
        return self._folds[0].sampler.sweeps if self._folds else self.sweeps

    def advance(self, until: int, spread: Spread = in_turn) -> None:
        """Take the chains to that sweep, unless the score settles before it."""
        while self.sweeps_done < min(until, self.sweeps):
            self._sweep(self.sweeps_done + 1, spread)

    def _sweep(self, until: int, spread: Spread) -> None:
        folds, gains = self._folds, self.held_out.gains.copy()
        spread([fold.sampler for fold in folds], lambda place: folds[place].run(until, gains[MIXTURE]))
        self._keep(gains)

    def _keep(self, gains: Floats) -> None:
        kept, history = self.sweeps_done - self._course.warmup, self.held_out.history
        if checked := self._schedule.until_settled and kept > 0 and kept % CHECKED_EVERY == 0:
            history += (float(np.nanmean(gains[MIXTURE])),)
        states = [fold.sampler.state() for fold in self._folds]
        self.held_out = HeldOut(self.held_out.split, gains, states, history)
        if self.sweeps_done >= self.sweeps or (
            checked and self.held_out.has_settled(self._options.tolerance)
        ):
            self._folds, self.ended, self.held_out = [], states, replace(self.held_out, chains=[])


def _log_normal(standard: Floats) -> Floats:
    return np.asarray(-(np.square(standard) + np.log(2 * np.pi)).sum(axis=1) / 2)
