"""Figures of a Gaussian process: its prior, its posterior, and what composing its draws does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from dirichlens.arrays import Floats
from dirichlens.figures.floor_plan import sunflower
from dirichlens.figures.style import NEUTRAL, figure, series_color, translucent
from dirichlens.gp.regression import Kernel, Posterior, compose

_GRID = np.linspace(-5, 5, 241)
_DRAWS = 4
_DEPTHS = [0, 1, 2, 3, 5, 7]


def functions_figure(
    kernel: Kernel, seed: int, *, x: Sequence[float] = (), y: Sequence[float] = (), noise: float = 0.1
) -> go.Figure:
    """Draws from the process and its 95% band, given the points `x`, `y`. With none it is the prior."""
    posterior = Posterior(kernel, x, y, error=noise)
    band = posterior.band(_GRID)
    line = {"x": _GRID, "mode": "lines", "hoverinfo": "skip"}
    edge = {"line": {"width": 0}, "legendgroup": "band", "showlegend": False, **line}
    traces = [
        go.Scatter(y=band.low, name="2.5%", **edge),
        go.Scatter(y=band.high, name="97.5%", fill="tonexty", fillcolor=translucent(NEUTRAL), **edge),
        go.Scatter(y=band.mean, name="Mean", line={"color": NEUTRAL, "dash": "dash"}, **line),
        *(
            go.Scatter(y=draw, name=f"Draw {i + 1}", line={"color": series_color(i), "width": 1.5}, **line)
            for i, draw in enumerate(posterior.draws(_GRID, draws=_DRAWS, seed=seed))
        ),
        go.Scatter(
            x=list(x),
            y=list(y),
            name="Points",
            mode="markers",
            marker={"color": "#1b1e24", "size": 11, "line": {"color": "#ffffff", "width": 2}},
            hovertemplate="(%{x:.2f}, %{y:.2f})<extra></extra>",
        ),
    ]
    return figure(
        traces,
        x="x",
        y="f(x)",
        xaxis={"range": [_GRID[0], _GRID[-1]], "fixedrange": True},
        yaxis={"range": [-3.2, 3.2], "fixedrange": True},
        showlegend=False,
    )


def composed_line_figure(kernel: Kernel, seed: int) -> go.Figure:
    """The composition of the first few functions, against the input that it started from."""
    grid = np.linspace(-3, 3, 320)
    curves = [np.c_[grid, values] for values in _composed(kernel, grid, seed)]
    return _panels(curves, mode="lines", line={"color": series_color(0), "width": 1.5})


def composed_plane_figure(kernel: Kernel, seed: int) -> go.Figure:
    """Where a disc of points lands after each function. A point keeps the colour of its first sector."""
    disc = sunflower(480)
    sectors = (np.arctan2(*disc.T) % (2 * np.pi) / (np.pi / 3)).astype(int)
    marker = {"color": [series_color(sector) for sector in sectors], "size": 3.5, "opacity": 0.85}
    return _panels(list(_composed(kernel, disc, seed)), mode="markers", marker=marker)


def _composed(kernel: Kernel, points: Floats, seed: int) -> Floats:
    # At unit variance and length scale a function shrinks distances on average, and depth would only
    # show everything collapsing to one point.
    wider = kernel.model_copy(update={"variance": 2 * kernel.variance})
    return compose(wider, points, depth=_DEPTHS[-1], seed=seed)[_DEPTHS]


def _panels(panels: Sequence[Floats], **look: Any) -> go.Figure:
    """Two rows of three, each scaled to its own points, but never so far as to hide a collapse."""
    traces = []
    layout: dict[str, Any] = {"annotations": [], "shapes": []}
    for panel, (points, depth) in enumerate(zip(panels, _DEPTHS, strict=True)):
        name = {0: "The input", 1: "After 1 function"}.get(depth, f"After {depth}")
        x, y = points.T
        number = str(panel + 1) if panel else ""
        traces.append(
            go.Scatter(x=x, y=y, name=name, xaxis=f"x{number}", yaxis=f"y{number}", hoverinfo="skip", **look)
        )

        left, top = panel % 3 * 0.34, 0.93 - panel // 3 * 0.51
        for axis, values, domain in (("x", x, [left, left + 0.32]), ("y", y, [top - 0.42, top])):
            middle, half = (values.min() + values.max()) / 2, 0.57 * max(np.ptp(values), 1)
            layout[f"{axis}axis{number}"] = {
                "visible": False,
                "fixedrange": True,
                "domain": np.clip(domain, 0, 1),
                "range": [middle - half, middle + half],
            }
        on_paper = {"xref": "paper", "yref": "paper"}
        title = {
            "x": left,
            "y": top,
            "xanchor": "left",
            "yanchor": "bottom",
            "text": name,
            "showarrow": False,
        }
        box = {"x0": left, "x1": left + 0.32, "y0": top - 0.42, "y1": top, "line": {"width": 0}}
        layout["annotations"].append(on_paper | title)
        layout["shapes"].append(on_paper | box | {"fillcolor": translucent(NEUTRAL, 0.09), "layer": "below"})
    return figure(traces, margin={"l": 0, "r": 0, "t": 0, "b": 0}, showlegend=False, **layout)
