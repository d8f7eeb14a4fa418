"""Measures gathered into curves: one for each condition, with repeated runs pooled at each position."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any

from natsort import natsorted

from dirichlens.fitting.comparability import UNLIKE_ROWS
from dirichlens.fitting.comparison import Scored
from dirichlens.fitting.fit import Fit
from dirichlens.fitting.held_out import SPANS
from dirichlens.quantities import COARSE, FITTED, HELD_OUT, WITHOUT_CORRELATION, quantity
from dirichlens.repeats import deciding
from dirichlens.results.report import VERDICTS

_LONGEST_TICK = 24
READ_BY = ("resolution", "scale")
"""Rows that were read under other values of these settings share no curve."""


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
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those that decide what was measured."""
    rows: int | None = None
    reduced: bool | None = None
    scored: Callable[[], Scored] | None = None
    """Fetches what a comparison needs."""
    control: str | None = None
    """It is "untrained", "input" or "control", if its curve is a control."""


def dims_for(measure: str, dims: int | None, scored_dims: int | None) -> int | None:
    """A held-out score is the best of many counts of axes. Other measures are of the chains' count."""
    return scored_dims if measure in SPANS else dims


def as_unsampled(reading: Reading) -> Reading:
    """Without what bears only on sampled measures."""
    return replace(reading, verdict="", dims=None, settings={})


Readings = Callable[[str], Sequence[Reading]]
"""Gives the readings of a measure, from the analyses that have it."""


def readings_of(
    placed: Sequence[tuple[str, float, str, Fit]], view: str = "", controls: Mapping[str, str] | None = None
) -> Readings:
    """From fits, each after its curve, position and name. `controls` gives those curves their kinds."""

    def read(measure: str) -> list[Reading]:
        return [
            Reading(
                curve,
                position,
                value.mean,
                value.low,
                value.high,
                name=name,
                view=view,
                control=(controls or {}).get(curve),
                settings=deciding(fit.options.model_dump()),
                scored=partial(Scored.of, fit),
                dims=dims_for(measure, fit.report.dims, fit.report.scored_dims),
                **fit.report.model_dump(include={"verdict", "rows", "reduced"}),
            )
            for curve, position, name, fit in placed
            if (value := fit.report.measures.get(measure))
        ]

    return read


def leading(readings: Readings) -> str:
    """The measure of the default curve: the coarse score, unless that would leave out a scored analysis.

    The neuron view's structure is fine, and vanishes under blur. Without any folds, it is the fitted score.
    """
    if not (scored := readings(HELD_OUT)):
        return FITTED
    return COARSE if can_blur(readings) and len(readings(COARSE)) == len(scored) else HELD_OUT


def can_blur(readings: Readings) -> bool:
    """Whether there is a choice of detail."""
    return bool(readings(COARSE)) and all(each.view != "neurons" for each in readings(HELD_OUT))


def left_out(readings: Readings, measure: str) -> list[str]:
    """What to say of the mixtures that have no such held-out score."""
    mixtures = max(len(readings(FITTED)), len(readings(HELD_OUT)))
    if measure not in SPANS or (missing := mixtures - len(readings(measure))) <= 0:
        return []
    other = "the fine score" if len(readings(HELD_OUT)) == mixtures else "another measure"
    return [
        f"{missing} of these analyses {'has' if missing == 1 else 'have'} no such score, and "
        f"{'is' if missing == 1 else 'are'} not drawn. Run them again, or choose {other}."
    ]


def comparable(readings: Readings, measure: str) -> tuple[str, list[str]]:
    """The measure to draw when `measure` is asked for, and what must be said about that."""
    notices, shown = left_out(readings, measure), readings(measure)
    if quantity(measure).sampled and {True, False} <= {reading.reduced for reading in shown}:
        mixed = "Some of these were reduced to principal axes, which removes correlation, and some were not."
        if measure in WITHOUT_CORRELATION:
            return WITHOUT_CORRELATION[measure], [
                *notices,
                f"{mixed} So correlation is left out of all of them.",
            ]
        notices.append(f"{mixed} Give them all the same dimensions to compare their correlation.")
    return measure, notices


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
        return max(self.runs, key=lambda run: ("", *VERDICTS).index(run.verdict))


def in_order(conditions: Iterable[str]) -> list[str]:
    """The order that gives a condition one colour everywhere. True labels, the baseline, come first."""
    return natsorted(set(conditions), key=lambda name: ("true" not in name.lower(), name.lower(), name))


def ticks_of(named: Iterable[tuple[float, str]]) -> dict[float, str]:
    """Every position, under its layer's name where all curves agree on one. A long name keeps its end."""
    names = defaultdict(set)
    for position, name in named:
        names[position].add(name if len(name) <= _LONGEST_TICK else "…" + name[1 - _LONGEST_TICK :])
    return {
        position: (found.pop() if len(found) == 1 else "") or f"{position:g}"
        for position, found in names.items()
    }


def gather(readings: Sequence[Reading]) -> dict[str, list[Knot]]:
    """Each curve's knots in order. Runs with unlike settings are not repeats, so they get a curve each."""
    places = defaultdict(list)
    for reading in readings:
        places[reading.curve, reading.position].append(reading)
    parting: dict[str, set[str]] = defaultdict(set)
    for (curve, _), together in places.items():
        parting[curve] |= {
            name for name in _names(together) if len({_stated(run, name) for run in together}) > 1
        }
    for curve, names in parting.items():
        along = [reading for reading in readings if reading.curve == curve]
        names.update(name for name in READ_BY if len({_stated(run, name) for run in along}) > 1)

    runs: dict[str, dict[float, list[Reading]]] = defaultdict(lambda: defaultdict(list))
    for reading in readings:
        if names := parting[reading.curve]:
            stated = ", ".join(_stated(reading, name) for name in sorted(names))
            reading = replace(reading, curve=f"{reading.curve} ({stated})".lstrip())
        runs[reading.curve][reading.position].append(reading)
    return {curve: [Knot(tuple(at[position])) for position in sorted(at)] for curve, at in runs.items()}


def control_of(knots: Sequence[Knot]) -> str | None:
    return knots[0].runs[0].control


def is_level(knots: Sequence[Knot], axis: str) -> bool:
    """Whether it is a control with one value for the whole axis: the raw input, or any before training."""
    control = control_of(knots) if len(knots) == 1 else None
    return control == "input" or (control is not None and axis not in ("layer", "depth"))


def level_at(knot: Knot, positions: Iterable[float]) -> list[Knot]:
    return [Knot(tuple(replace(run, position=position) for run in knot.runs)) for position in positions]


def _names(readings: Iterable[Reading]) -> set[str]:
    return {"dims"}.union(*(reading.settings for reading in readings))


def _stated(reading: Reading, name: str) -> str:
    """One setting in words. The dimensions are those that were modelled, however they were asked for."""
    if name == "dims":
        return f"{reading.dims} dimensions"
    return setting_in_words(name, reading.settings.get(name))


def setting_in_words(name: str, value: Any) -> str:
    written = f"{value:.12g}" if isinstance(value, float) else value
    written = ("off", "on")[value] if isinstance(value, bool) else written
    return f"{_words(name)} {'unset' if value is None else written}"


def _words(name: str) -> str:
    return re.sub("[._]", " ", name).replace(" dims", " dimensions")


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
    rows = [reading.rows for reading in readings if reading.rows]
    if rows and max(rows) > UNLIKE_ROWS * min(rows):
        found.append(
            f"These points have {min(rows):,} to {max(rows):,} rows. More rows reveal more structure."
        )
    unlike = [
        _words(name)
        for name in sorted(_names(readings) - {"dims"})
        if len({_stated(reading, name) for reading in readings if name in reading.settings}) > 1
    ]
    if "resolution" in unlike and any(each.settings.get("resolution", 0) is None for each in readings):
        found.append(
            "Those whose resolution is unset were made by an earlier release, and do not compare with the "
            "others. Rerun them to get one curve, and the coarse score."
        )
    if unlike:
        found.append(
            f"These analyses differ in their settings ({', '.join(unlike)}), and are never averaged."
        )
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
