"""A measure against layer, beta or epoch."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go

from dirichlens.errors import InputError
from dirichlens.figures.curve_data import Knot, Reading, cautions, gather
from dirichlens.figures.style import NEUTRAL, PALETTE, figure, series_color, text, translucent
from dirichlens.quantities import quantity

if TYPE_CHECKING:
    from dirichlens.fitting.fit import Fit

SYMBOLS = {"converged": "circle", "stable": "diamond", "too_short": "circle-open", "disagree": "x"}
_DASHES = ("solid", "dashdot", "dot")
_AXES = {"beta": "Beta (weight of the penalty)"}


def curve_figure(
    fits: "Mapping[str, Sequence[Fit]]",
    measure: str = "relative_entropy",
    *,
    positions: Sequence[float] | None = None,
    axis: str = "layer",
    trend: bool = False,
) -> go.Figure:
    """One curve for each condition in `fits`, whose fits stand at `positions` (by default 1, 2, ...).

    Fits at the same position are repeated runs. `trend` adds a Gaussian-process trend with its band.
    """
    readings = []
    for condition, row in fits.items():
        if positions is not None and len(positions) != len(row):
            raise InputError(f"{condition!r} has {len(row)} fits, but there are {len(positions)} positions.")
        for position, fit in zip(
            range(1, len(row) + 1) if positions is None else positions, row, strict=True
        ):
            if (value := fit.report.measures.get(measure)) is None:
                raise InputError(f"A fit of {condition!r} has no measure named {measure!r}.")
            readings.append(
                Reading(
                    condition, position, value.mean, value.low, value.high, fit.verdict, dims=fit.report.dims
                )
            )
    return draw_curves(readings, measure, axis, trend=trend)


def draw_curves(
    readings: Sequence[Reading],
    measure: str,
    axis: str,
    *,
    trend: bool = False,
    beside: Sequence[Reading] = (),
    order: Sequence[str] = (),
    ticks: Mapping[float, str] | None = None,
    notices: Sequence[str] = (),
) -> go.Figure:
    """Curves with bands, and `beside` dashed. Those named in `order` keep their colours as others arrive."""
    curves = gather(readings)
    references = gather(beside)
    names = list(dict.fromkeys([*order, *curves]))
    positions = sorted({reading.position for reading in readings} | set(ticks or ()))
    log_x = axis == "beta" and bool(positions) and positions[0] > 0

    bands: list[go.Scatter] = []
    lines: list[go.Scatter] = []
    for index, name in enumerate(names):
        if name not in curves:
            continue
        knots, color = curves[name], series_color(index)
        shared = {
            "name": text(name or quantity(measure).label),
            "legendgroup": text(name) or "curve",
            "showlegend": False,
        }
        smooth = list(_trend(knots, color, shared, log_x)) if trend else []
        joined = len(knots) > 1 and not smooth
        if joined:
            x = [knot.position for knot in knots]
            bands.append(_band(x, [knot.low for knot in knots], [knot.high for knot in knots], color, shared))
        bands += smooth
        lines += _repeats(knots, color, shared)
        if name in references:
            lines.append(_reference(references[name], color, shared))
        lines.append(
            _line(
                knots if joined else knots[:1], color, _DASHES[index // len(PALETTE) % len(_DASHES)], shared
            )
        )
        lines.append(_points(knots, color, shared, banded=joined))

    xaxis: dict[str, Any] = {"type": "log" if log_x else "linear"}
    if 0 < len(positions) <= 24:
        labels = [text((ticks or {}).get(position, f"{position:g}")) for position in positions]
        xaxis |= {"tickvals": positions, "ticktext": labels}
    if len(positions) > 1 and not log_x:
        margin = (positions[-1] - positions[0]) / 30
        xaxis["range"] = [positions[0] - margin, positions[-1] + margin]
    return figure(
        bands + lines,
        x=_AXES.get(axis, text(axis.capitalize())),
        y=quantity(measure).axis,
        xaxis=xaxis,
        yaxis={"rangemode": "normal" if quantity(measure).least is None else "tozero"},
        showlegend=any(curves),
        legend={"traceorder": "normal"},
        meta={"notices": [*notices, *cautions(readings, axis)], "explanation": quantity(measure).explanation},
    )


def verdict_markers(verdicts: Sequence[str], color: str) -> dict[str, Any]:
    """Points whose shapes are their verdicts."""
    outlines = [1.5 * (verdict == "too_short") for verdict in verdicts]
    return {
        "color": color,
        "size": 9,
        "symbol": [SYMBOLS[verdict] for verdict in verdicts],
        "line": {"width": outlines},
    }


def _line(knots: list[Knot], color: str, dash: str, shared: dict[str, Any]) -> go.Scatter:
    """The curve's entry in the legend too, where a marker would read as a verdict."""
    return go.Scatter(
        shared | {"showlegend": True},
        x=[knot.position for knot in knots],
        y=[knot.mean for knot in knots],
        mode="lines",
        line={"color": color, "width": 2, "dash": dash},
        hoverinfo="skip",
        meta={"decoration": True},
    )


def _points(knots: list[Knot], color: str, shared: dict[str, Any], *, banded: bool) -> go.Scatter:
    verdicts = [knot.weakest.verdict for knot in knots]
    bars = {
        "array": [knot.high - knot.mean for knot in knots],
        "arrayminus": [knot.mean - knot.low for knot in knots],
    }
    columns = {
        "low": [knot.low for knot in knots],
        "high": [knot.high for knot in knots],
        "verdict": verdicts,
        "runs": [len(knot.runs) for knot in knots],
    }
    return go.Scatter(
        shared,
        x=[knot.position for knot in knots],
        y=[knot.mean for knot in knots],
        mode="markers",
        marker=verdict_markers(verdicts, color),
        error_y=None if banded else bars | {"color": color, "thickness": 1.25, "width": 4},
        cliponaxis=False,
        hovertext=[_described(knot) for knot in knots],
        hoverinfo="text",
        meta={"links": [knot.weakest.link for knot in knots], "columns": columns},
    )


def _described(knot: Knot) -> str:
    run = knot.weakest
    verdict = run.verdict.replace("_", " ")
    return "<br>".join(
        [
            f"<b>{knot.mean:.3g}</b>  ({knot.low:.3g} to {knot.high:.3g})",
            text(run.name or run.curve),
            verdict if len(knot.runs) == 1 else f"{len(knot.runs)} runs, at worst {verdict}",
        ]
    )


def _band(
    x: Sequence[float], low: Sequence[float], high: Sequence[float], color: str, shared: dict[str, Any]
) -> go.Scatter:
    return go.Scatter(
        shared,
        x=[*x, *x[::-1]],
        y=[*high, *low[::-1]],
        mode="lines",
        fill="toself",
        fillcolor=translucent(color),
        line={"width": 0},
        hoverinfo="skip",
        meta={"decoration": True},
    )


def _repeats(knots: list[Knot], color: str, shared: dict[str, Any]) -> Iterator[go.Scatter]:
    if runs := [run for knot in knots if len(knot.runs) > 1 for run in knot.runs]:
        yield go.Scatter(
            shared,
            x=[run.position for run in runs],
            y=[run.mean for run in runs],
            mode="markers",
            marker={
                "color": translucent(color, 0.55),
                "size": 5,
                "symbol": [SYMBOLS[run.verdict] for run in runs],
            },
            hovertext=[_described(Knot((run,))) for run in runs],
            hoverinfo="text",
            meta={"decoration": True, "links": [run.link for run in runs]},
        )


def _reference(knots: list[Knot], color: str, shared: dict[str, Any]) -> go.Scatter:
    return go.Scatter(
        shared | {"name": f"{shared['name']}: participation ratio"},
        x=[knot.position for knot in knots],
        y=[knot.mean for knot in knots],
        mode="lines" if len(knots) > 1 else "markers",
        line={"color": color, "width": 1.5, "dash": "dash"},
        marker={"symbol": "line-ew-open", "size": 16, "color": NEUTRAL},
        hovertemplate="%{y:.3g}",
    )


def _trend(knots: list[Knot], color: str, shared: dict[str, Any], log_x: bool) -> Iterator[go.Scatter]:
    from dirichlens.gp.trend import trend

    runs = [run for knot in knots for run in knot.runs]
    # A 95% interval is 3.92 standard errors wide.
    errors = [(run.high - run.low) / 3.92 for run in runs]
    band = trend([run.position for run in runs], [run.mean for run in runs], errors, log_x=log_x)
    if band is not None:
        yield _band(band.x.tolist(), band.low.tolist(), band.high.tolist(), color, shared)
        yield go.Scatter(
            shared | {"name": f"{shared['name']}: trend"},
            x=band.x,
            y=band.mean,
            mode="lines",
            line={"color": color, "width": 2},
            hoverinfo="skip",
            meta={"columns": {"low": band.low.tolist(), "high": band.high.tolist()}},
        )
