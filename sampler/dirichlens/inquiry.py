"""The findings and the changes of a study's or an experiment's curves, whoever holds their fits."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from dirichlens.changed_layers import Changes, Compared, compare_layer, on_unmatched, shared_names
from dirichlens.errors import InputError
from dirichlens.figures.curve_data import Knot, Reading, Readings, control_of, gather, is_level, readings_of
from dirichlens.findings import layers as alone
from dirichlens.findings.curves import Curves, Pairing
from dirichlens.findings.evidence import Curve, Layer
from dirichlens.findings.phrases import listed, short_name
from dirichlens.fitting.comparison import Scored
from dirichlens.fitting.contrasts import of_scores
from dirichlens.fitting.fit import Fit
from dirichlens.quantities import FITTED, HELD_OUT

T = TypeVar("T")
MOST_CURVES, MOST_POINTS, _MOST_REPEATS = 6, 50, 20


@dataclass(frozen=True)
class Inquiry:
    """Of one view's curves."""

    readings: Readings
    axis: str
    layer_of: Callable[[Reading], str]
    compare: Callable[[Reading, Reading], Compared]

    @classmethod
    def of_fits(cls, readings: Readings, axis: str, layers: Mapping[str, tuple[str, Fit]]) -> Self:
        """`layers` gives the layer and the fit for each reading's name."""

        def compare(one: Reading, other: Reading) -> Compared:
            return compare_layer(layers[one.name][1], layers[other.name][1], (one.name, other.name))

        return cls(readings, axis, lambda reading: layers[reading.name][0], compare)

    @property
    def _noun(self) -> str:
        return "layer" if self.axis == "depth" else self.axis

    def _name(self, knot: Knot) -> str:
        return self.layer_of(knot.runs[0]) if self._noun == "layer" else f"{knot.position:g}"

    def _pairs(self, ours: Sequence[Knot], theirs: Sequence[Knot]) -> list[tuple[Knot, Knot]]:
        """By name where the names tell, and else by position. A reference line meets every point."""
        if is_level(theirs, self.axis):
            return [(knot, theirs[0]) for knot in ours]
        if is_level(ours, self.axis):
            return [(ours[0], knot) for knot in theirs]
        first, second = ({self._name(knot): knot for knot in knots} for knots in (ours, theirs))
        names = shared_names(list(first), list(second))
        at = {knot.position: knot for knot in theirs}
        placed = [(knot, at[knot.position]) for knot in ours if knot.position in at]
        distinct = len(first) == len(ours) and len(second) == len(theirs)
        named = [(first[name], second[other]) for name, other in names.items()]
        return named if distinct and 2 * len(named) >= max(len(placed), 1) else placed

    @cached_property
    def curves(self) -> dict[str, list[Knot]]:
        """Every curve of mixtures. The controls come last."""
        # Repeated runs share their scored dimensions, while those of their chains may differ.
        runs = {(it.name, it.link): it for measure in (FITTED, HELD_OUT) for it in self.readings(measure)}
        return dict(sorted(gather(list(runs.values())).items(), key=lambda it: bool(control_of(it[1]))))

    def paired(
        self, before: str | None = None, after: str | None = None
    ) -> list[tuple[str, Reading, Reading]]:
        """Each layer that two curves share, with its first run in each."""
        ours, theirs = (self.curves[name] for name in self.sides(before, after))
        if any(knots[0].runs[0].view == "neurons" for knots in (ours, theirs)):
            raise InputError("The rows of the neuron view are units. Changes are found on the same examples.")
        if not (pairs := self._pairs(ours, theirs)):
            raise InputError(f"The two curves have no {self._noun} in common.")
        return [(self._name(a if ours[1:] else b), a.runs[0], b.runs[0]) for a, b in _thinned(pairs)]

    def sides(self, before: str | None, after: str | None) -> tuple[str, str]:
        """By default the first two curves, or a single curve's control and then that curve."""
        names = list(self.curves)
        known = listed([f'"{name}"' for name in names] or ["none"])
        if unknown := [name for name in (before, after) if name is not None and name not in names]:
            raise InputError(
                f'There is no curve "{unknown[0]}". The curves with finished mixtures are {known}.'
            )
        if len(names) < 2:
            raise InputError("Finding changes takes two curves of finished mixtures, on the same examples.")
        if before is None and after is None and control_of(self.curves[names[1]]):
            return min(names[1:], key=lambda name: control_of(self.curves[name]) == "input"), names[0]
        before = next(name for name in names if name != after) if before is None else before
        return before, next(name for name in names if name != before) if after is None else after

    def changes(self, before: str | None = None, after: str | None = None) -> Changes:
        pairs = self.paired(before, after)
        knots = [knot for name in self.sides(before, after) for knot in self.curves[name]]
        used = [run for _, *runs in pairs for run in runs]
        left = [self._name(knot) for knot in knots if knot.runs[0] not in used]
        notices = on_unmatched(left) if len(pairs) < MOST_POINTS else [_thinning(self._noun)] * bool(left)
        notices += ["Of repeated runs, only the first are compared."] * any(knot.runs[1:] for knot in knots)
        return Changes.of(
            [(name, self.compare(one, other)) for name, one, other in pairs], notices, self._noun
        )

    def findings(self) -> list[str]:
        every = gather(self.readings(HELD_OUT))
        names = [name for name, knots in every.items() if not control_of(knots)] or list(every)
        if not names:
            return [alone.NOT_SCORED] * bool(self.curves)
        main = {name: _thinned(every[name]) for name in names[:MOST_CURVES]}
        beside = [(name, other) for name in main for other in _controls_of(name, names, every)]
        changed = self._changed(*names) if len(names) == 2 and self._noun == "layer" else None
        beside += [] if changed else [(name, names[0]) for name in list(main)[1:]]

        layers: dict[int, Layer] = {}
        runs: dict[Layer, list[Scored]] = {}

        def layer(knot: Knot) -> Layer:
            if id(knot) not in layers:
                scored = [run.scored() for run in knot.runs[:_MOST_REPEATS] if run.scored]
                made = Layer(self._name(knot), [run.report for run in scored], scored[0].options.without)
                layers[id(knot)], runs[made] = made, scored
            return layers[id(knot)]

        def curve(name: str) -> Curve:
            control = None if name in main else control_of(every[name])
            return Curve(name, list(map(layer, _thinned(every[name]))), control)

        curves = {name: curve(name) for name in dict.fromkeys([*main, *(other for _, other in beside)])}
        pairings = [
            Pairing(curves[name], curves[other], [(layer(a), layer(b)) for a, b in pairs])
            for name, other in beside
            if _folded_alike(every[name], every[other]) and (pairs := self._pairs(main[name], every[other]))
        ]
        if len(layers) == 1:
            return alone.of_layer(*layers.values())
        together = Curves(
            [curves[name] for name in main],
            pairings,
            lambda first, second, measure: of_scores(runs[first], runs[second], measure),
            self._noun,
            coarse=main[names[0]][0].runs[0].view != "neurons",
        )
        found, left = together.findings(), together.unchecked()
        if changed:
            first, *others, caveat = changed.findings
            said = [
                f"These changes are from {' to '.join(short_name(it, names) for it in names)}. {first}",
                *others,
            ]
            # Networks that share no layer are rivals, and their curves say more than their likeness.
            related = any(each.status == "unchanged" for each in changed.layers)
            found, left = said + found if related else found + said, [*left, caveat]
        left += [_thinning(self._noun)] * any(len(every[name]) > MOST_POINTS for name in main)
        if names[MOST_CURVES:]:
            left.append(f"Only the first {MOST_CURVES} of the {len(names)} curves are described here.")
        if (unscored := len(self.readings(FITTED)) - len(self.readings(HELD_OUT))) > 0:
            left.append(f"Analyses with no held-out score were left out: {unscored:,} of them.")
        return [*alone.provisional(list(layers.values())), *found, *[" ".join(left)] * bool(left)]

    def _changed(self, before: str, after: str) -> Changes | None:
        """None, unless the two curves are of the same examples."""
        with suppress(InputError):
            changes = self.changes(before, after)
            if all(each.cka is not None for each in changes.layers):
                return changes
        return None


def of_views(inquiries: Mapping[str, Inquiry]) -> list[str]:
    """The findings of each view in turn. Where there are two, each says which it is of."""
    found = {view: each.findings() for view, each in sorted(inquiries.items())}
    if sum(map(bool, found.values())) < 2:
        return [finding for findings in found.values() for finding in findings]
    return [f"{view[:-1].capitalize()} view: {it}" for view, findings in found.items() for it in findings]


def findings_of_layers(fits: Mapping[str, Fit], view: str = "examples") -> list[str]:
    """Of one network's layers, in their order."""
    placed = [("", place, name, fit) for place, (name, fit) in enumerate(fits.items())]
    layers = {name: (name, fit) for name, fit in fits.items()}
    return Inquiry.of_fits(readings_of(placed, view), "layer", layers).findings()


def _thinned(points: Sequence[T]) -> list[T]:
    kept = np.linspace(0, len(points) - 1, min(len(points), MOST_POINTS)).round().astype(int)
    return [points[at] for at in kept]


def _thinning(noun: str) -> str:
    return f"Only {MOST_POINTS} evenly spaced {noun}s of each curve were looked at."


def _folded_alike(ours: Sequence[Knot], theirs: Sequence[Knot]) -> bool:
    """Scores on unseen units and on unseen copies answer different questions."""
    return len({bool(knots[0].runs[0].settings.get("fold_by_label")) for knots in (ours, theirs)}) == 1


def _controls_of(name: str, names: Sequence[str], every: Mapping[str, Sequence[Knot]]) -> list[str]:
    """A control such as "8x64, untrained" serves the curves that its name points to, or else all."""

    def words(title: str) -> set[str]:
        return set(re.split(r"[,\s()]+", title)) - {"", "untrained"}

    kinds = {
        other: kind for other, knots in every.items() if (kind := control_of(knots)) and other not in names
    }
    named = [other for other in kinds if words(other) <= words(name)]
    free = [other for other in kinds if not any(words(other) <= words(it) for it in names)]
    if any(kinds[other] == "untrained" for other in named):
        free = [other for other in free if kinds[other] != "untrained"]
    return sorted(named + free, key=lambda other: ("untrained", "control", "input").index(kinds[other]))[
        :MOST_CURVES
    ]
