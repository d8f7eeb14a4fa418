"""Whether the chains explore the same ground, and how quickly."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from dirichlens.figures.style import NEUTRAL, figure, series_color, translucent
from dirichlens.figures.traces import traced
from dirichlens.quantities import quantity

if TYPE_CHECKING:
    from dirichlens.fitting.fit import Fit

_RANK_BINS = 20
_LAGS = 50


def rank_figure(fit: "Fit", name: str = "relative_entropy") -> go.Figure:
    """Where each chain's draws of `name` rank among all of them. Chains that mix give level rows."""
    return draw_ranks(traced(fit.trace, name)[:, fit.warmup :], name)


def autocorrelation_figure(fit: "Fit", name: str = "relative_entropy") -> go.Figure:
    """Each chain's autocorrelation of `name` after warm-up."""
    return draw_autocorrelation(traced(fit.trace, name)[:, fit.warmup :])


def components_figure(fit: "Fit") -> go.Figure:
    """The distribution of the number of components, beside its prior."""
    from dirichlens.mixture.prior import component_prior

    return draw_components(fit.report.component_distribution, component_prior(fit.report.rows, fit.options))


def rank_shares(draws: NDArray[np.float64]) -> NDArray[np.float64]:
    """Chains x bins: the share of each chain's draws in each equal stretch of the pooled ranks."""
    draws = draws[:, np.isfinite(draws).all(axis=0)]
    bins = int(np.clip(draws.shape[1] // 4, 1, _RANK_BINS))
    # Ties are broken at random: ranking them by position would make identical chains look apart.
    order = np.lexsort((np.random.default_rng(0).random(draws.size), draws.ravel()))
    stretch = (order.argsort() * bins // max(draws.size, 1)).reshape(draws.shape)
    return np.array([np.bincount(chain, minlength=bins) for chain in stretch]) / max(draws.shape[1], 1)


def draw_ranks(draws: NDArray[np.float64], name: str) -> go.Figure:
    shares = rank_shares(draws)
    chains, bins = shares.shape
    height = 0.85 / max(shares.max(), 1.6 / bins)
    bases = range(chains - 1, -1, -1)
    bars = [
        go.Bar(
            x=100 * (np.arange(bins) + 0.5) / bins,
            y=height * share,
            base=base,
            name=f"Chain {chain + 1}",
            marker={"color": translucent(series_color(chain), 0.85), "line": {"width": 0}},
            customdata=share,
            hovertemplate="%{customdata:.1%} of its draws",
            meta={"y": share.tolist()},
        )
        for chain, (share, base) in enumerate(zip(shares, bases, strict=True))
    ]
    level = {"type": "line", "x0": 0, "x1": 100, "line": {"color": NEUTRAL, "width": 1, "dash": "dot"}}
    return figure(
        bars,
        x=f"Rank of {quantity(name).label.lower()} (%)",
        yaxis={
            "tickvals": [base + 0.3 for base in bases],
            "ticktext": [bar.name for bar in bars],
            "showgrid": False,
        },
        shapes=[level | {"y0": base + height / bins, "y1": base + height / bins} for base in bases],
        meta={"headers": {"y": "Share of the chain's draws"}},
        barmode="overlay",
        bargap=0.12,
        showlegend=False,
    )


def autocorrelation(draws: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Lags in sweeps, and one chain's autocorrelation at them. Both are empty if the chain never moves."""
    sweeps = np.flatnonzero(np.isfinite(draws))
    if len(sweeps) < 2 or np.ptp(draws[sweeps]) == 0:
        return np.empty(0), np.empty(0)
    centred = draws[sweeps] - draws[sweeps].mean()
    lags = np.arange(min(_LAGS, len(sweeps) // 2) + 1)
    products = np.array([centred[lag:] @ centred[: len(centred) - lag] for lag in lags])
    # A quantity that is estimated only every few sweeps has lags that far apart.
    return lags * np.median(np.diff(sweeps)), products / products[0]


def draw_autocorrelation(draws: NDArray[np.float64]) -> go.Figure:
    lines = [
        go.Scatter(
            x=lags,
            y=values,
            name=f"Chain {chain + 1}",
            mode="lines",
            line={"color": series_color(chain), "width": 1.5},
            hovertemplate="%{y:.2f}",
        )
        for chain, (lags, values) in enumerate(map(autocorrelation, draws))
    ]
    frozen = {"text": "Constant in every chain", "xref": "paper", "yref": "paper", "showarrow": False}
    return figure(
        lines,
        x="Lag (sweeps)",
        y="Autocorrelation",
        yaxis={"zeroline": True, "zerolinecolor": NEUTRAL},
        annotations=[] if any(len(line.x) for line in lines) else [frozen],
        hovermode="x unified",
        showlegend=False,
    )


def draw_components(posterior: Mapping[int, float], prior: NDArray[np.float64]) -> go.Figure:
    """`posterior` maps a count to its probability; `prior` is indexed by the count."""
    likely = int(np.searchsorted(np.cumsum(prior), 0.99))
    counts = np.arange(1, min(max(likely, *posterior, 4) + 2, len(prior)))
    return figure(
        [
            go.Bar(
                x=list(posterior),
                y=list(posterior.values()),
                name="Posterior",
                width=0.85,
                marker={"color": series_color(0), "line": {"width": 0}},
                hovertemplate="%{y:.3f}",
            ),
            go.Scatter(
                x=counts,
                y=prior[counts],
                name="Prior",
                mode="lines",
                line={"color": NEUTRAL, "width": 1.5, "shape": "hvh"},
                fill="tozeroy",
                fillcolor=translucent(NEUTRAL),
                hovertemplate="%{y:.3f}",
            ),
        ],
        x=quantity("components").axis,
        y="Probability",
        xaxis={"dtick": 1} if len(counts) < 10 else {},
        hovermode="x unified",
    )
