"""Measures gathered into curves: one for each condition, with repeated runs pooled at each position."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from natsort import natsorted

from dirichlens.results.report import VERDICTS


@dataclass(frozen=True)
class Reading:
    """One analysis's value of one measure."""

    curve: str
    position: float
    mean: float
    low: float
    high: float
    verdict: str
    name: str = ""
    view: str = ""
    dims: int | None = None
    link: str | None = None


@dataclass(frozen=True)
class Knot:
    """The repeated runs at one position of a curve. Its band covers all of their intervals."""

    runs: tuple[Reading, ...]

    @property
    def position(self) -> float:
        return self.runs[0].position

    @property
    def mean(self) -> float:
        return fmean(run.mean for run in self.runs)

    @property
    def low(self) -> float:
        return min(run.low for run in self.runs)

    @property
    def high(self) -> float:
        return max(run.high for run in self.runs)

    @property
    def weakest(self) -> Reading:
        """The run with the worst verdict, which speaks for the point."""
        return max(self.runs, key=lambda run: VERDICTS.index(run.verdict))


def in_order(conditions: Iterable[str]) -> list[str]:
    """The order that gives a condition one colour everywhere. True labels, the baseline, come first."""
    return natsorted(set(conditions), key=lambda name: ("true" not in name.lower(), name.lower(), name))


def gather(readings: Sequence[Reading]) -> dict[str, list[Knot]]:
    """Each curve's knots in order. Runs in different dimensions are not repeats, so they are kept apart."""
    dims_at = defaultdict(set)
    for reading in readings:
        dims_at[reading.curve, reading.position].add(reading.dims)
    mixed = {curve for (curve, _), dims in dims_at.items() if len(dims) > 1}

    runs: dict[str, dict[float, list[Reading]]] = defaultdict(lambda: defaultdict(list))
    for reading in readings:
        if reading.curve in mixed:
            reading = replace(reading, curve=f"{reading.curve} ({reading.dims} dimensions)".lstrip())
        runs[reading.curve][reading.position].append(reading)
    return {curve: [Knot(tuple(at[position])) for position in sorted(at)] for curve, at in runs.items()}


def cautions(readings: Sequence[Reading], axis: str) -> list[str]:
    """Reasons why these values should not be compared as they stand."""
    found = []
    if len({reading.view for reading in readings}) > 1:
        found.append(
            "These curves mix the example view and the neuron view, which answer different questions "
            "and can run in opposite directions."
        )
    places = defaultdict(set)
    for reading in readings:
        if reading.dims is not None:
            places[reading.dims].add(reading.position)
    if len(places) > 1:
        found.append(f"{_differing(places, axis)} Measures compare only at equal dimensions.")
    return found


def _differing(places: dict[int, set[float]], axis: str) -> str:
    """Say which dimensions there are and, if one position is the exception, which."""
    rarest, *others = sorted(places, key=lambda dims: len(places[dims]))
    if len(others) == len(places[rarest]) == 1 and not places[rarest] & places[others[0]]:
        place = f"{axis.capitalize()} {min(places[rarest]):g}"
        return f"{place} is modelled in {rarest} dimensions, and the rest in {others[0]}."
    *first, last = map(str, sorted(places))
    listed = f"{first[0]} to {last}" if len(first) > 3 else f"{', '.join(first)} and {last}"
    return f"These points are modelled in different numbers of dimensions ({listed})."
