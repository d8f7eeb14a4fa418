"""What the folds scored, and the held-out figure and its ladder that follow. Reading them needs no numba."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats, pack, unpack
from dirichlens.mixture.checkpoint import ChainState, narrow
from dirichlens.quantities import BEYOND, HELD_OUT, RUNGS
from dirichlens.results.report import Estimate, Z

_KIND, _VERSION = "set of folds", 1
MIXTURE = 3
"""The mixture's place among the densities."""
_LEAST_CHANGE = 0.02
SPANS = {HELD_OUT: (0, 3), **{name: (i, i + 1) for i, name in enumerate(RUNGS)}, BEYOND: (1, 3)}
"""Each measure is what the best density up to one place adds to the best up to another. The places are the
diagonal Gaussian, the full Gaussian, the t and the mixture."""


class RowEstimate(Estimate):
    """A mean over rows."""

    _per_row: Floats

    @property
    def per_row(self) -> Floats:
        """Each modelled row's value. NaN for wild rows, and in folds that a quick run did not score."""
        return self._per_row

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Estimate) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash((self.mean, self.low, self.high))


class Ladder(NamedTuple):
    """What each kind of structure adds on unseen rows, in nats. The means sum to the held-out figure."""

    correlation: Estimate
    tails: Estimate
    clusters: Estimate


class Split(NamedTuple):
    """Which rows are scored together."""

    folds: Array
    """Each row's fold, or -1 where it is not used."""
    groups: Array
    """Rows with the same number belong together, and count as one draw from the population."""

    def mean_of(self, values: Floats) -> Estimate:
        """Over the rows that have a value, with the error of choosing other rows or running other chains."""
        known = np.isfinite(values)
        mean = float(values[known].mean())
        (error, groups), (between, _) = (_error(values[known] - mean, codes[known]) for codes in self[::-1])
        reach = max(special.stdtrit(groups - 1, 0.975) * error, Z * between)
        return Estimate(mean=mean, low=mean - reach, high=mean + reach, mcse=max(error, between))


def _error(residuals: Floats, codes: Array) -> tuple[float, int]:
    """The standard error of a mean whose terms are independent only between codes, and their number."""
    count = max(2, int(np.count_nonzero(np.bincount(codes))))
    sums = np.bincount(codes, residuals)
    return float(np.sqrt(np.square(sums).sum() * count / (count - 1)) / len(residuals)), count


@dataclass(frozen=True)
class HeldOut:
    split: Split
    gains: Floats
    """Places x rows: log p - log q, where p never saw the row's fold and q is the diagonal Gaussian."""
    chains: list[ChainState]
    """One for each fold that is scored, until they have finished."""
    history: tuple[float, ...] = ()
    """In a quick run, the mixture's mean gain every `CHECKED_EVERY` sweeps after warm-up."""

    @property
    def begun(self) -> bool:
        """Whether the mixture has been scored at all."""
        return not self.chains or self.chains[0].sweeps > 0

    @property
    def last_change(self) -> float:
        """How far the mixture's gain moved between the last two checks."""
        return abs(self.history[-1] - self.history[-2]) if len(self.history) > 1 else np.inf

    def has_settled(self, tolerance: float) -> bool:
        """Whether that is little beside the figure, or beside its sampling error."""
        figure = self.measure(HELD_OUT)
        return self.last_change <= max(tolerance / 5 * figure.mean, (figure.mcse or 0) / 4, _LEAST_CHANGE)

    def by_fold(self) -> tuple[Floats, Floats]:
        """The held-out figure of each fold that was scored, and the standard error that its rows give it."""
        gains, (folds, groups) = self.measure(HELD_OUT).per_row, self.split
        parts = [folds == fold for fold in np.unique(folds[np.isfinite(gains)])]
        means = np.array([gains[part].mean() for part in parts])
        errors = [
            _error(gains[part] - mean, groups[part])[0] for part, mean in zip(parts, means, strict=True)
        ]
        return means, np.array(errors)

    def measure(self, name: str) -> RowEstimate:
        """The interval reaches as high as that of any density that could have been the best."""
        first, last = SPANS[name]
        means = np.nanmean(self.gains, axis=1)
        before, best = (int(np.argmax(means[: place + 1])) for place in (first, last))
        added = {
            place: self.split.mean_of(self.gains[place] - self.gains[before])
            for place in (before, *range(first + 1, last + 1))
        }
        found, highest = added[best], max(added.values(), key=lambda each: each.high)
        mcse = highest.mcse if best == before else found.mcse
        estimate = RowEstimate(mean=found.mean, low=max(found.low, 0), high=highest.high, mcse=mcse)
        estimate._per_row = self.gains[best] - self.gains[before]
        return estimate

    @cached_property
    def measures(self) -> dict[str, Estimate]:
        """For a report, and so without their rows."""
        return {name: Estimate(**self.measure(name).model_dump()) for name in SPANS}

    def to_bytes(self) -> bytes:
        arrays = {**self.split._asdict(), "gains": self.gains}
        arrays |= {f"labels{fold}": narrow(chain.labels) for fold, chain in enumerate(self.chains)}
        fields = {"chains": [chain.fields() for chain in self.chains], "history": self.history}
        return pack(_KIND, _VERSION, fields, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields, arrays = unpack(_KIND, _VERSION, data)
        chains = [ChainState.of(arrays[f"labels{fold}"], each) for fold, each in enumerate(fields["chains"])]
        return cls(
            Split(arrays["folds"], arrays["groups"]), arrays["gains"], chains, tuple(fields["history"])
        )
