"""The held-out score against blur, which shows at what scale a layer's structure lies."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go

from dirichlens.errors import InputError
from dirichlens.figures.curves import band
from dirichlens.figures.style import PALETTE, figure
from dirichlens.quantities import AT_BLUR, COARSE, HELD_OUT

if TYPE_CHECKING:
    from dirichlens.fitting.fit import Fit

_NAMED = {HELD_OUT: "<br>fine", COARSE: "<br>coarse"}


def blur_figure(fit: "Fit") -> go.Figure:
    """A score that falls quickly came from fine detail, and one that lasts from well-separated structure."""
    if (drawn := draw_blur(fit.report.model_dump())) is None:
        raise InputError("This fit has no coarse score. Fit its rows again, with folds.")
    return drawn


def draw_blur(report: Mapping[str, Any]) -> go.Figure | None:
    """From a mixture's report in JSON, if that has a coarse score."""
    if not report.get(COARSE):
        return None
    scores, shared = [report[name] for name in AT_BLUR.values()], {"name": "Score"}
    low, high = ([score[end] for score in scores] for end in ("low", "high"))
    # Each blur is twice the last, so they are evenly spaced, with 0 before them.
    places = list(range(len(AT_BLUR)))
    line = go.Scatter(
        shared,
        x=places,
        y=[score["mean"] for score in scores],
        mode="lines+markers",
        line={"color": PALETTE[0], "width": 2},
        cliponaxis=False,
        hovertext=["<b>{mean:.3g}</b>  ({low:.3g} to {high:.3g})".format(**score) for score in scores],
        hoverinfo="text",
        meta={"x": list(AT_BLUR), "columns": {"low": low, "high": high}},
    )
    ticks = [f"{blur:g}{_NAMED.get(name, '')}" for blur, name in AT_BLUR.items()]
    return figure(
        [band(places, low, high, PALETTE[0], shared), line],
        x="Blur",
        y="Score (nats)",
        xaxis={"tickvals": places, "ticktext": ticks, "tickangle": 0},
        yaxis={"rangemode": "tozero"},
        showlegend=False,
    )
