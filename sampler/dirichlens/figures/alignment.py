"""Curves as measured and as aligned, and the alignments and warpings that lead from one to the other."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from dirichlens.arrays import Floats
from dirichlens.errors import InputError
from dirichlens.figures.curves import band
from dirichlens.figures.style import NEUTRAL, figure, series_color, text
from dirichlens.gp.alignment.curves import Curve
from dirichlens.gp.alignment.result import Alignment
from dirichlens.results.report import Z

_GRID, _CROWDED, _LONGEST_NAME = 200, 40, 32
_LEFT_OUT = {
    "unrelated": "is left out: nothing in common with the reference has been found.",
    "monotone": "is dotted: any curve that only rises, or only falls, could be matched like this.",
}


def alignment_figure(result: Alignment, part: str = "aligned") -> go.Figure:
    """`part` is "measured", "aligned", "alignments" or "warpings". Bands and whiskers cover 95%."""
    parts = {"measured": _measured, "aligned": _aligned, "alignments": _alignments, "warpings": _warpings}
    if part not in parts:
        raise InputError(f"There is no part {part!r}. The parts are {', '.join(parts)}.")
    drawn = parts[part](result).update_layout(showlegend=True, legend_traceorder="normal")
    doubts = [
        f"{each.name!r} {_LEFT_OUT[each.relation]}"
        for each in result.report.comparisons
        if each.relation != "shared" and part != "measured"
    ]
    return drawn.update_layout(meta={"notices": doubts})


def _related(result: Alignment) -> list[tuple[int, Curve, str]]:
    """The curves to draw against the reference, with their numbers and the dashes of their lines."""
    return [
        (d, result._curves.each[d], "solid" if each.relation == "shared" else "dot")
        for d, each in enumerate(result.report.comparisons, start=1)
        if each.relation != "unrelated"
    ]


def _named(d: int, curve: Curve) -> dict[str, Any]:
    name = curve.name if len(curve.name) <= _LONGEST_NAME else curve.name[: _LONGEST_NAME - 1] + "…"
    return {"name": text(name), "legendgroup": str(d)}


def _banded(d: int, curve: Curve, x: Floats, *ys: Floats, dash: str = "solid") -> list[go.Scatter]:
    (middle, low, high), color, named = (each.tolist() for each in ys), series_color(d), _named(d, curve)
    line = go.Scatter(
        named,
        x=x.tolist(),
        y=middle,
        mode="lines",
        line={"color": color, "width": 2, "dash": dash},
        hovertemplate="%{x:.3~g}: %{y:.3~g}",
        meta={"columns": {"low": low, "high": high}},
    )
    return [band(x.tolist(), low, high, color, named | {"showlegend": False}), line]


def _points(d: int, curve: Curve, x: Floats, y: Floats, **more: Any) -> go.Scatter:
    return go.Scatter(
        _named(d, curve) | {"mode": "markers", "showlegend": False} | more,
        x=x.tolist(),
        y=y.tolist(),
        marker={"color": series_color(d), "size": 4 if len(x) > _CROWDED else 8},
        hovertext=[f"{value:.3g} at {at:.4g}" for at, value in zip(curve.x, curve.y, strict=True)],
        hoverinfo="text+name",
    )


def _whiskers(below: Floats, above: Floats) -> dict[str, Any]:
    sizes = {"arrayminus": below.tolist(), "array": above.tolist()}
    return sizes | {"thickness": 1, "width": 0, "visible": len(below) <= _CROWDED}


def _fitted(result: Alignment, d: int) -> list[go.Scatter]:
    curve = result._curves.each[d]
    x = curve.position(np.linspace(0, 1, _GRID))
    mean, variance = result.predict(d, x)
    return [
        *_banded(d, curve, x, mean, mean - Z * variance**0.5, mean + Z * variance**0.5),
        _points(d, curve, curve.x, curve.y, error_y=_whiskers(Z * curve.error, Z * curve.error)),
    ]


def _measured(result: Alignment) -> go.Figure:
    curves = result._curves
    traces = [trace for d in range(len(curves.each)) for trace in _fitted(result, d)]
    return figure(traces, x=text(curves.axis), y=text(curves.measure))


def _aligned(result: Alignment) -> go.Figure:
    traces, curves = _fitted(result, 0), result._curves
    for d, curve, dash in _related(result):
        x, (low, high) = result.alignment(d, curve.x), result.alignment_band(d, curve.x)
        reference, own = result._warping(d)[:2]
        # Beyond the reference's values the warping goes on straight.
        inside = np.clip(curve.y, own[0], own[-1])
        y = np.interp(inside, own, reference) + (curve.y - inside) * np.ptp(reference) / np.ptp(own)
        joined = {"mode": "lines+markers", "line": {"dash": dash, "width": 1}} if dash != "solid" else {}
        traces.append(
            _points(d, curve, x, y, error_x=_whiskers(x - low, high - x), showlegend=True, **joined)
        )
    return figure(traces, x=f"{text(curves.axis)} of the reference", y=text(curves.measure))


def _guide(x: Floats, y: Floats, name: str) -> go.Scatter:
    line = {"color": NEUTRAL, "width": 1, "dash": "dash"}
    return go.Scatter(
        x=x.tolist(),
        y=y.tolist(),
        name=name,
        mode="lines",
        line=line,
        hoverinfo="skip",
        meta={"decoration": True},
    )


def _alignments(result: Alignment) -> go.Figure:
    traces, axis = [], text(result._curves.axis)
    for d, curve, dash in _related(result):
        x = curve.position(np.linspace(0, 1, _GRID))
        traces += _banded(d, curve, x, result.alignment(d, x), *result.alignment_band(d, x), dash=dash)
    ends = result._curves.each[0].x[[0, -1]]
    return figure([*traces, _guide(ends, ends, "Same position")], x=axis, y=f"{axis} of the reference")


def _warpings(result: Alignment) -> go.Figure:
    traces = []
    for d, curve, dash in _related(result):
        traces += _banded(d, curve, *result._warping(d), dash=dash)
    ends = result._warping(0)[0][[0, -1]]
    return figure(
        [*traces, _guide(ends, ends, "Same value")],
        x="Value of the reference",
        y=text(result._curves.measure),
    )
