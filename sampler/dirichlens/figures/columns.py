"""A first look at a representation, before any model."""

import numpy as np
import plotly.graph_objects as go

from dirichlens.arrays import Array
from dirichlens.figures.style import categories, figure, series_color, text, translucent
from dirichlens.figures.thinning import extremes

_CELLS = 2_000_000
_LABELS = 40


def draw_spread(values: Array) -> go.Figure:
    """The columns' standard deviations in falling order, from evenly spaced rows if there are very many."""
    step = max(min(values.size // _CELLS, len(values) // 16), 1)
    spread = np.sort(values[::step].std(axis=0, dtype=np.float64))[::-1]
    kept = extremes(spread, 1000)
    line = go.Scatter(
        x=kept + 1,
        y=spread[kept],
        mode="lines+markers" if len(kept) <= 32 else "lines",
        line={"color": series_color(0), "width": 1.5},
        fill="tozeroy",
        fillcolor=translucent(series_color(0), 0.1),
        hovertemplate="%{y:.3g}<extra></extra>",
    )
    xaxis = {"dtick": 1} if len(kept) < 10 else {}
    return figure([line], x="Column, by rank", y="Standard deviation", xaxis=xaxis, hovermode="x")


def draw_labels(labels: Array) -> go.Figure:
    names, counts = np.unique(labels, return_counts=True)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:_LABELS])
    bars = go.Bar(
        x=[text(name) for name in names[commonest]],
        y=counts[commonest],
        marker={"color": series_color(0), "line": {"width": 0}},
        hovertemplate="%{x}: %{y:,} rows<extra></extra>",
    )
    return figure([bars], x="Label", y="Rows", xaxis=categories(names[commonest]), bargap=0.3)
