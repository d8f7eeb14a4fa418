"""Cross-validation: a short chain for each fold, which never sees that fold's rows and then scores them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.blas import one_thread
from dirichlens.errors import InputError
from dirichlens.fitting.held_out import HeldOut, Split
from dirichlens.fitting.threads import Mapper
from dirichlens.measures.entropy import scores
from dirichlens.measures.one_component import gaussian_and_t
from dirichlens.mixture.checkpoint import ChainState
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.mixture.sampler import Sampler
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.steps import Input

_FEWEST_ROWS = 8
TOO_FEW = f"There is no held-out figure: it takes {_FEWEST_ROWS} distinct rows, in at least two groups."
# The held-out figure settles long before chains mix.
_SHORTEST_WARMUP, _LONGEST_WARMUP = 16, 75
_SCORED_EVERY, _SCORED_IN_WARMUP_EVERY = 2, 8
_MOST_WITHOUT_SEARCH = 12
_MIXTURE = 3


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
            if kept % (_SCORED_EVERY if kept > 0 else _SCORED_IN_WARMUP_EVERY):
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
        warmup = int(np.clip(options.warmup_sweeps, _SHORTEST_WARMUP, _LONGEST_WARMUP))
        warmup = held_out.chains[0].warmup if held_out.chains else warmup
        self.sweeps = warmup + _SCORED_EVERY * (warmup // 6)
        # Spare components cost a fold next to nothing, since the ladder has the simpler densities anyway.
        search = not options.learn_prior or self._prepared.projection.dims > _MOST_WITHOUT_SEARCH
        self._options = options.model_copy(update={"warmup": warmup, "sweeps": self.sweeps, "search": search})
        self._folds = [self._fold(fold, state) for fold, state in enumerate(held_out.chains)]

    @classmethod
    def start(
        cls, prepared: Prepared, options: FitOptions, groups: Array | None = None, share: float = 1.0
    ) -> Self | None:
        """Score the first two rungs and seat the chains, on a `share` of the rows, if that is enough."""
        split = options.folds and split_rows(prepared.cleaned or prepared, options, groups, share)
        if not split:
            return None
        folds = cls(
            prepared, options, HeldOut(split, np.tile(np.where(split.folds < 0, np.nan, 0), (4, 1)), [])
        )
        standard, gains = folds._standardised(slice(None))[0], folds.held_out.gains
        with one_thread():
            for fold in range(split.folds.max() + 1):
                folds._folds.append(folds._fold(fold, None))
                test, rng = folds._folds[-1].test, generator(options.seed, fold, 1, Purpose.FOLDS)
                gaussian, t = gaussian_and_t(standard[folds._train(fold)], standard[test], rng)
                reference = _log_normal(standard[test])
                gains[1, test], gains[2, test] = (
                    0 if gaussian is None else gaussian - reference,
                    t - reference,
                )
        folds._keep(gains)
        return folds

    def _standardised(self, rows: Array | slice) -> tuple[Floats, float]:
        """With the log of the volume's unit. Since q has seen every row, it can only lower the figure."""
        values = self._prepared.values
        used = values[self.held_out.split.folds >= 0]
        spread = (used - used[0]).std(axis=0)
        spread = np.where(spread > 0, spread, values.std(axis=0))
        return (values[rows] - used.mean(axis=0)) / spread, float(np.log(spread).sum())

    def _train(self, fold: int) -> Array:
        folds = self.held_out.split.folds
        rows = np.arange(len(folds))[self._prepared.sampled]
        return np.asarray(rows[(folds[rows] >= 0) & (folds[rows] != fold)])

    def _fold(self, fold: int, state: ChainState | None) -> _Fold:
        values, train = self._prepared.values, self._train(fold)
        stand_ins = np.full(len(values), train[0])
        stand_ins[train] = train
        model = Model(values, BaseMeasure.for_run(values[self._prepared.sampled], self._options), stand_ins)
        test = np.flatnonzero(self.held_out.split.folds == fold)
        standard, log_volume = self._standardised(test)
        # These numbers are no main chain's, and all start from some compact groups.
        chain = model, self._options, 4 * (2**20 + fold) + 3
        sampler = Sampler.start(*chain, None) if state is None else Sampler.restore(*chain, state)
        return _Fold(sampler, test, _log_normal(standard) - log_volume)

    @property
    def sweeps_done(self) -> int:
        return self._folds[0].sampler.sweeps if self._folds else self.sweeps

    def advance(self, until: int, spread: Mapper = map) -> None:
        """Take the chains to that sweep."""
        if self.sweeps_done < (until := min(until, self.sweeps)):
            gains = self.held_out.gains.copy()
            list(spread(lambda fold: fold.run(until, gains[_MIXTURE]), self._folds))
            self._keep(gains)

    def _keep(self, gains: Floats) -> None:
        if self.sweeps_done >= self.sweeps:
            self._folds = []
        self.held_out = HeldOut(self.held_out.split, gains, [fold.sampler.state() for fold in self._folds])


def _log_normal(standard: Floats) -> Floats:
    return np.asarray(-(np.square(standard) + np.log(2 * np.pi)).sum(axis=1) / 2)
