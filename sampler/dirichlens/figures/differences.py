"""One curve minus another, with the band that says whether the difference is real."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import plotly.graph_objects as go

from dirichlens.errors import InputError
from dirichlens.figures.curve_data import Knot, Readings, comparable, gather
from dirichlens.figures.curves import along, band, labelled, place_fits
from dirichlens.figures.style import NEUTRAL, PALETTE, text
from dirichlens.fitting.comparison import NO_SCORE, Difference, Scored, difference
from dirichlens.quantities import HELD_OUT, quantity

if TYPE_CHECKING:
    from dirichlens.fitting.fit import Fit

_COLOR = PALETTE[6]


def difference_figure(
    a: "Sequence[Fit] | Mapping[str, Fit]",
    b: "Sequence[Fit] | Mapping[str, Fit]",
    *,
    positions: Sequence[float] | None = None,
    axis: str = "layer",
) -> go.Figure:
    """The held-out relative entropy of the fits `a` minus that of `b`, at each position that both have."""
    readings, ticks = place_fits({"a": a, "b": b}, positions)
    if len(readings(HELD_OUT)) < len(a) + len(b):
        raise InputError(NO_SCORE)
    if (drawn := draw_difference(readings, "a", "b", axis, ticks)) is None:
        raise InputError("The two share no position, or hold repeated runs with unlike settings.")
    return drawn


def differences(readings: Readings, a: str, b: str | None) -> tuple[str, dict[float, Difference], list[str]]:
    """The measure, its difference by position, and notices. Without `b`, from the first point of `a`."""
    curves = gather(readings(HELD_OUT))
    first = curves.get(a, [])
    second = {knot.position: knot for knot in curves.get(b, ())} if b is not None else {}
    pairs = [(knot, first[0]) for knot in first[1:]] if b is None else []
    pairs += [(knot, second[knot.position]) for knot in first if knot.position in second]
    knots = [knot for pair in pairs for knot in pair]
    measure, notices = comparable(lambda _: [run for knot in knots for run in knot.runs], HELD_OUT)

    def scored(knot: Knot) -> list[Scored]:
        return [run.scored() for run in knot.runs if run.scored]

    found = {one.position: difference(scored(one), scored(other), None, measure) for one, other in pairs}
    return (
        measure,
        found,
        notices + list(dict.fromkeys(n for each in found.values() for n in each.notices))[:3],
    )


def draw_difference(
    readings: Readings, a: str, b: str | None, axis: str, ticks: Mapping[float, str] | None = None
) -> go.Figure | None:
    measure, found, notices = differences(readings, a, b)
    if not found:
        return None
    x, name = list(found), text(f"{a} minus {'its first point' if b is None else b}".strip())
    columns = {
        part: [getattr(each, part) for each in found.values()] for part in ("low", "high", "real", "paired")
    }
    means = [each.mean for each in found.values()]
    bars = {"array": [columns["high"][0] - means[0]], "arrayminus": [means[0] - columns["low"][0]]}
    points = go.Scatter(
        name=name,
        x=x,
        y=means,
        mode="lines+markers",
        line={"color": _COLOR, "width": 2},
        marker={"size": 9, "symbol": ["circle" if real else "circle-open" for real in columns["real"]]},
        error_y=bars if len(x) == 1 else None,
        cliponaxis=False,
        hovertext=[
            f"<b>{each.mean:+.3g}</b>  ({each.low:.3g} to {each.high:.3g})<br>"
            f"{'paired' if each.paired else 'not paired'}, {'real' if each.real else 'could be chance'}"
            for each in found.values()
        ],
        hoverinfo="text",
        meta={"columns": columns},
    )
    drawn = along(
        [band(x, columns["low"], columns["high"], _COLOR, {"name": name}), points],
        labelled([], {position: (ticks or {}).get(position, f"{position:g}") for position in x}),
        axis,
        y=f"Difference ({quantity(measure).unit})",
        yaxis={"rangemode": "tozero"},
        showlegend=False,
        meta={"notices": notices},
    )
    return drawn.add_hline(0, line={"color": NEUTRAL, "width": 1})
