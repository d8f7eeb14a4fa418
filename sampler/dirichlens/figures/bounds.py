"""How the restarts of a Gaussian-process model climbed."""

import numpy as np
import plotly.graph_objects as go

from dirichlens.arrays import Floats
from dirichlens.figures.style import figure, series_color
from dirichlens.figures.thinning import extremes
from dirichlens.figures.traces import POINTS, traced
from dirichlens.gp.results import LatentFit, UnitGroups

_AXES = {
    "bound": "Bound (nats per row)",
    "effective_dimension": "Effective dimension",
    "group_count": "Groups",
}


def bound_figure(fit: LatentFit | UnitGroups, name: str = "bound") -> go.Figure:
    """Each restart's `name` (a key of `fit.trace`) against the step."""
    return draw_climb(traced(fit.trace, name), name)


def draw_climb(values: Floats, name: str) -> go.Figure:
    lines = []
    for restart, trace in enumerate(values):
        kept = extremes(trace, POINTS)
        lines.append(
            go.Scatter(
                x=kept + 1,
                y=trace[kept],
                name=f"Restart {restart + 1}",
                mode="lines",
                line={"color": series_color(restart), "width": 1.25},
                hovertemplate="%{y:,.5~g}",
            )
        )
    # The first steps lie far below the rest, and would flatten the part in which the restarts differ.
    low, high = np.quantile(values, 0.03, axis=1).min(), values.max()
    scale = {"range": [low, high + 0.05 * (high - low)]} if name == "bound" else {"rangemode": "tozero"}
    return figure(
        lines, x="Step", y=_AXES[name], yaxis=scale, hovermode="x unified", showlegend=1 < len(lines) <= 12
    )
