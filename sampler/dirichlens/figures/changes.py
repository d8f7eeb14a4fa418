"""How alike each layer is in two networks."""

import plotly.graph_objects as go

from dirichlens.changed_layers import Changes
from dirichlens.figures.curve_data import ticks_of
from dirichlens.figures.curves import along
from dirichlens.figures.style import PALETTE, text

_LINES = {
    "cka": ("CKA", "solid"),
    "cka_without_dominant": ("CKA without the dominant units", "dot"),
}


def changes_figure(changes: Changes) -> go.Figure:
    """Each layer's CKA between the two networks: 1 where it is unchanged, and 0 where nothing is left."""
    places = list(range(1, len(changes.layers) + 1))
    series = {field: [getattr(each, field) for each in changes.layers] for field in _LINES}
    lines = [
        go.Scatter(
            name=name,
            x=places,
            y=values,
            mode="lines+markers",
            line={"color": PALETTE[0], "width": 2, "dash": dash},
            marker={"size": 9},
            cliponaxis=False,
            hovertext=[
                "" if value is None else f"{text(each.layer)}<br><b>{value:.3f}</b>, {each.status}"
                for each, value in zip(changes.layers, values, strict=True)
            ],
            hoverinfo="text",
        )
        for (name, dash), values in zip(_LINES.values(), series.values(), strict=True)
        if any(value is not None for value in values)
    ]
    labels = ticks_of(zip(places, (each.layer for each in changes.layers), strict=True))
    drawn = along(
        lines,
        labels,
        "layer",
        y="Likeness (CKA)",
        yaxis={"range": [0, 1.04]},
        showlegend=len(lines) > 1,
        meta={"notices": changes.notices},
    )
    return drawn.update_xaxes(title_text=changes.noun.capitalize())
