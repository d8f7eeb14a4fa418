"""What the chains did, sweep by sweep."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from dirichlens.errors import InputError
from dirichlens.figures.style import NEUTRAL, figure, series_color, translucent
from dirichlens.figures.thinning import extremes
from dirichlens.quantities import quantity

if TYPE_CHECKING:
    from dirichlens.fitting.fit import Fit

Traces = Mapping[str, NDArray[Any]]

POINTS = 1200
_RATE_BINS = 60
# These rise during warm-up, which leaves room for its label underneath.
_CLIMBING = ("relative_entropy", "log_joint")


def trace_figure(fit: "Fit", name: str = "relative_entropy") -> go.Figure:
    """Each chain's `name` (a key of `fit.trace`) against the sweep, with warm-up shaded."""
    return draw_trace(traced(fit.trace, name), name, fit.warmup)


def moves_figure(fit: "Fit") -> go.Figure:
    """The share of rows that change table in a sweep, and of proposals that split or merge tables."""
    return draw_moves(fit.trace, fit.warmup)


def traced(traces: Traces, name: str) -> NDArray[np.float64]:
    if name not in traces:
        raise InputError(f"There is no trace named {name!r}. The traces are {', '.join(traces)}.")
    return np.asarray(traces[name], dtype=np.float64)


def draw_trace(
    values: NDArray[np.float64],
    name: str,
    warmup: int,
    *,
    start: int = 0,
    stop: int | None = None,
    points: int = POINTS,
    room: int | None = None,
) -> go.Figure:
    """Sweeps [start, stop) of a chains x sweeps array, thinned to `points` a chain and counted from 1.

    With `room`, the axis reaches to that sweep, for the lines to grow into.
    """
    lines, end = [], stop or room or values.shape[1]
    for chain, shown in enumerate(values[:, start:stop]):
        kept = extremes(shown, points)
        lines.append(
            go.Scatter(
                x=kept + start + 1,
                y=shown[kept],
                name=f"Chain {chain + 1}",
                mode="lines",
                line={"color": series_color(chain), "width": 1.25},
                hovertemplate="%{y:,.6~g}",
            )
        )
    return figure(
        lines,
        x="Sweep",
        y=quantity(name).axis,
        xaxis={"range": [start, room]} if room else {},
        shapes=_shading(start, min(warmup, stop or warmup), end, "bottom" if name in _CLIMBING else "top"),
        hovermode="x unified",
        showlegend=1 < len(lines) <= 12,
        legend={"itemwidth": 30, "font": {"size": 11}},
    )


def move_rates(traces: Traces) -> tuple[NDArray[np.float64], dict[str, NDArray[np.float64]]]:
    """The middle sweeps of some stretches, and each kind of move's rate in them, pooled over the chains."""
    chains, sweeps = traces["moved"].shape
    edges = np.linspace(0, sweeps, min(sweeps, _RATE_BINS) + 1).round().astype(int)

    def total(name: str) -> NDArray[np.float64]:
        return np.add.reduceat(np.nansum(traced(traces, name), axis=0), edges[:-1])

    rates = {"Rows moved": total("moved") / (chains * np.diff(edges))}
    proposals = total("proposals")
    if proposals.any():
        proposals[proposals == 0] = np.nan
        rates |= {
            "Splits accepted": total("splits") / proposals,
            "Merges accepted": total("merges") / proposals,
        }
    return (edges[:-1] + edges[1:] + 1) / 2, rates


def draw_moves(traces: Traces, warmup: int) -> go.Figure:
    sweeps, rates = move_rates(traces)
    lines = [
        go.Scatter(
            x=sweeps,
            y=100 * rate,
            name=name,
            mode="lines",
            line={"color": color, "width": 1.5},
            hovertemplate="%{y:.3~g}%",
        )
        for (name, rate), color in zip(
            rates.items(), (NEUTRAL, series_color(6), series_color(4)), strict=False
        )
    ]
    return figure(
        lines,
        x="Sweep",
        y="Share of rows or proposals (%)",
        yaxis={"rangemode": "tozero"},
        shapes=_shading(0, warmup, traces["moved"].shape[1], "top"),
        hovermode="x unified",
        showlegend=True,
    )


def _shading(start: int, warmup: int, end: int, edge: str) -> list[dict[str, Any]]:
    if start >= warmup:
        return []
    # In a narrow band the axis would cut the word off.
    text = "warm-up" if warmup - start > 0.13 * (end - start) else ""
    label = {"text": text, "textposition": f"{edge} right", "font": {"size": 11}, "padding": 6}
    box = {"type": "rect", "x0": start, "x1": warmup + 0.5, "yref": "paper", "y0": 0, "y1": 1}
    return [
        box | {"layer": "below", "fillcolor": translucent(NEUTRAL, 0.1), "line": {"width": 0}, "label": label}
    ]
