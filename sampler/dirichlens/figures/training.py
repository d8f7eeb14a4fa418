"""How the networks of a study trained."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from dirichlens.figures.style import figure, series_color, text

AXES = {
    "loss": "Training loss",
    "accuracy": "Training accuracy (%)",
    "test_accuracy": "Test accuracy (%)",
    "reconstruction": "Squared error per image",
    "penalty": "Penalty (before beta)",
}
_PENALTY_TICKS = (-0.1, -0.01, 0, *(10.0**power for power in range(-2, 7)))


def _compressed(penalties: Sequence[float]) -> list[float]:
    """Logarithmic, but linear near 0. A KL penalty dwarfs an MMD, whose estimate can be negative."""
    return [float(each) for each in np.arcsinh(np.asarray(penalties) / 0.005)]


class Training(NamedTuple):
    """One network's progress. Networks in one `group` share a colour and a legend entry."""

    name: str
    group: str
    curve: Mapping[str, Sequence[float | None]]


def draw_training(networks: Sequence[Training], measure: str) -> go.Figure:
    groups = list(dict.fromkeys(network.group for network in networks))
    accuracy = measure.endswith("accuracy")
    lines, named = [], set()
    for name, group, curve in networks:
        known = [
            (epoch, value)
            for epoch, value in zip(curve.get("epoch", ()), curve.get(measure, ()), strict=False)
            if value is not None
        ]
        values = [100 * value if accuracy else value for _, value in known]
        lines.append(
            go.Scatter(
                x=[epoch for epoch, _ in known],
                y=_compressed(values) if measure == "penalty" else values,
                customdata=values,
                meta={"y": values},
                name=text(group),
                legendgroup=text(group),
                showlegend=group not in named,
                mode="lines" if len(known) > 1 else "markers",
                line={"color": series_color(groups.index(group)), "width": 1.5},
                hovertext=text(name),
                hovertemplate="%{customdata:.3g} at epoch %{x:.3~g}<br>%{hovertext}<extra></extra>",
            )
        )
        named.add(group)
    yaxis = (
        {"range": [0, 103]}
        if accuracy
        else {"tickvals": _compressed(_PENALTY_TICKS), "ticktext": [f"{tick:g}" for tick in _PENALTY_TICKS]}
        if measure == "penalty"
        else {"rangemode": "tozero"}
    )
    return figure(
        lines,
        x="Epoch",
        y=AXES[measure],
        xaxis={"rangemode": "tozero"},
        yaxis=yaxis,
        showlegend=True,
        legend={"font": {"size": 11}, "tracegroupgap": 0},
    )
