"""What several curves show together: how each runs, whether it exceeds its controls, and how they differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dirichlens.findings import layers as alone
from dirichlens.findings.evidence import Contrast, Curve, Layer
from dirichlens.findings.phrases import Places, nats, score_name, sentence, short_name
from dirichlens.quantities import HELD_OUT, WITHOUT_LENGTH

_CONTROL_WINS = "The score there is therefore no evidence of learning."
_INPUT_WINS = "So the score there does not show that the network added structure to its input."
Compare = Callable[[Layer, Layer, str], Contrast]
"""Gives the second layer's measure minus the first's, with a 95% interval."""


class Pairing(NamedTuple):
    """A curve beside a control, or beside another curve."""

    curve: Curve
    other: Curve
    pairs: Sequence[tuple[Layer, Layer]]
    """The curve's layer, and the other's."""


@dataclass(frozen=True)
class Curves:
    """The curves of one view, without the controls, which are among the pairings."""

    curves: Sequence[Curve]
    pairings: Sequence[Pairing]
    compare: Compare
    noun: str
    """What their points are: "layer", "epoch" or "beta"."""
    coarse: bool = True
    """Whether the coarse score may lead. The neuron view's structure vanishes under its blur."""

    @property
    def _looks(self) -> int:
        """Every layer is compared with noise and may be the peak, which is compared with both ends."""
        layers = sum(len(curve.layers) for curve in self.curves)
        return 2 * layers + sum(len(pairing.pairs) for pairing in self.pairings)

    def findings(self) -> list[str]:
        found, described = [], list[str]()
        for curve in self.curves:
            places = self._places(curve.layers)
            about = alone.structure(
                self._subject(curve), curve.layers, places, self._looks, coarse=self.coarse
            )
            found.append(" ".join(about + self._course(curve) + alone.on_length(curve.layers, places)))
            controls = []
            for pairing in (it for it in self.pairings if it.curve is curve and it.other.control):
                # Networks often share a control, which is described once.
                new = [it for it in self._what_follows(pairing.other) if it not in described]
                described += new
                controls.append(" ".join(self._against(pairing) + new))
            whose = (
                f"the clusters of {self._subject(curve)}" if controls or self.curves[1:] else "its clusters"
            )
            found += controls[:1] + alone.following(whose, curve.layers, places) + controls[1:]
        return found + [" ".join(self._against(it)) for it in self.pairings if not it.other.control]

    def unchecked(self) -> list[str]:
        found = alone.unexplained([layer for curve in self.curves for layer in curve.layers])
        controlled = {it.curve.name for it in self.pairings if it.other.control not in (None, "input")}
        if lacking := [curve for curve in self.curves if curve.name not in controlled]:
            which = f" for {self._subject(lacking[0])}" * (len(lacking) < len(self.curves))
            found.append(
                f"No untrained control has been analysed{which}, so whether the structure is due to training "
                "was not checked."
            )
        compared = [
            layer
            for it in self.pairings
            if it.other.control != "input"
            for pair in it.pairs
            for layer in pair
        ]
        if any(len(layer.reports) == 1 for layer in compared):
            found.append("Not every network was repeated, so the differences between seeds were not checked.")
        return found

    def _places(self, layers: Sequence[Layer]) -> Places:
        return Places(self.noun, [layer.name for layer in layers])

    def _subject(self, curve: Curve) -> str:
        if curve.control == "input":
            return "the raw input"
        if curve.control == "untrained":
            return "the untrained network" if not self.curves[1:] else "its untrained control"
        if curve.control:
            return f'the control "{curve.name}"' if curve.name else "the control"
        if self.curves[1:]:
            return short_name(curve.name, [each.name for each in self.curves])
        return (
            "the trained network"
            if any(it.other.control == "untrained" for it in self.pairings)
            else "the network"
        )

    def _contrast(self, first: Layer, second: Layer, measure: str) -> Contrast:
        return self.compare(first, second, measure).allowing_for(self._looks)

    def _course(self, curve: Curve) -> list[str]:
        """From the first point to the highest, and on to the last."""
        layers, places = curve.layers, self._places(curve.layers)
        measure, last = alone.leading_score(layers, coarse=self.coarse), len(layers) - 1
        peak = max(range(len(layers)), key=lambda at: layers[at].measures[measure].mean)
        steps, cautions = list[str](), []
        for verb, start, stop, sign in (("rises", 0, peak, 1), ("falls", peak, last, -1)):
            if start < stop and (step := self._contrast(layers[start], layers[stop], measure)).sign == sign:
                origin = "" if steps else f" from {nats(step.first)} nats {places.one(start)}"
                steps.append(f"{verb}{origin} to {nats(step.second)} {places.one(stop)}")
                cautions += _on_dims(layers[peak], layers[start if sign > 0 else stop])
        return (
            [sentence(f"{score_name(measure)} {', and then '.join(steps)}"), *cautions[:1]] if steps else []
        )

    def _against(self, pairing: Pairing) -> list[str]:
        curve, other, pairs = pairing
        every = [layer for pair in pairs for layer in pair]
        plain = alone.leading_score(every, coarse=self.coarse)
        measure = (
            WITHOUT_LENGTH[plain] if all(WITHOUT_LENGTH[plain] in it.measures for it in every) else plain
        )
        places, ours, theirs = self._places(curve.layers), self._subject(curve), self._subject(other)
        beside = {curve.layers.index(own): (layer, own) for own, layer in pairs}
        contrasts = {at: self._contrast(*pair, measure) for at, pair in beside.items()}
        found = []
        for sign, verdict in ((1, "more"), (-1, "less")):
            if not (among := [at for at, each in contrasts.items() if each.sign == sign]):
                continue
            at = max(among, key=lambda at: abs(contrasts[at].mean))
            found.append(
                sentence(
                    f"{places.some(among)}, {ours} has {verdict} structure than {theirs} "
                    f"({nats(contrasts[at].second)} against {nats(contrasts[at].first)} nats"
                    f"{places.example(at, among)}, on {score_name(measure)})"
                )
            )
            found += _on_dims(*beside[at][::-sign])
            if plain != HELD_OUT and (fine := self._contrast(*beside[at], HELD_OUT)).sign == -sign:
                found.append(
                    f"The fine score there says the opposite ({nats(fine.second)} against "
                    f"{nats(fine.first)})."
                )
            if sign < 0 and other.control:
                found.append(_INPUT_WINS if other.control == "input" else _CONTROL_WINS)
        alike = [at for at, each in contrasts.items() if each.obstacle is None]
        if alike and not found:
            at = max(alike, key=lambda at: contrasts[at].mean)
            found.append(
                sentence(
                    f"{places.some(alike)}, {ours} cannot be told from {theirs} by {score_name(measure)} "
                    f"({'at best ' * (len(alike) > 1)}{nats(contrasts[at].second)} against "
                    f"{nats(contrasts[at].first)} nats{places.example(at, alike)})"
                    + ", so the score is no evidence of learning"
                    * (other.control not in (None, "input"))
                )
            )
        if unlike := [at for at in contrasts if at not in alike]:
            found.append(sentence(f"{places.some(unlike)}, {ours} could not be compared with {theirs}"))
            found.append(str(contrasts[unlike[0]].obstacle))
        return found

    def _what_follows(self, control: Curve) -> list[str]:
        if control.control == "input":
            return []
        whose = f"the clusters of {self._subject(control)}"
        return alone.following(whose, control.layers, self._places(control.layers), quietly=True)


def _on_dims(higher: Layer, lower: Layer) -> list[str]:
    if higher.dims <= lower.dims:
        return []
    return [
        f"The higher score has more dimensions ({higher.dims} against {lower.dims}), which also raises it."
    ]
