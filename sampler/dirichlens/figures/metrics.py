"""A user's own metric, such as the loss, on the axis of an experiment's curves."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import plotly.graph_objects as go

from dirichlens.figures.curves import band
from dirichlens.figures.style import NEUTRAL, text

_DASHES = ("dash", "dot", "longdashdot", "solid")


def add_metric(drawn: go.Figure, name: str, logged: Iterable[tuple[str, float, float]]) -> go.Figure:
    """`logged` are values after their curve and position. Replicates give their mean and range."""
    curves: dict[str, dict[float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for curve, position, value in sorted(logged):
        curves[curve][position].append(value)
    for index, (curve, values) in enumerate(curves.items()):
        title, x = text(", ".join(filter(None, (curve, name)))), list(values)
        shared = {"name": title, "legendgroup": f"metric {title}", "yaxis": "y2"}
        low, high = ([end(each) for each in values.values()] for end in (min, max))
        if low != high:
            drawn.add_trace(band(x, low, high, NEUTRAL, shared | {"showlegend": False}))
        line = {"color": NEUTRAL, "width": 1.5, "dash": _DASHES[index % len(_DASHES)]}
        means, mode = list(map(fmean, values.values())), "lines" if len(x) > 1 else "markers"
        drawn.add_scatter(
            **shared, x=x, y=means, mode=mode, line=line, meta={"columns": {"low": low, "high": high}}
        )
    beside = {"title": {"text": text(name)}, "overlaying": "y", "side": "right", "showgrid": False}
    # It may have been logged before the first layers, or after the last.
    return drawn.update_layout(yaxis2=beside | {"tickmode": "auto"}, xaxis_range=None, showlegend=True)
