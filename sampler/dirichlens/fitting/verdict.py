"""How far a result can be trusted, and what to do next."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dirichlens.arrays import Floats
from dirichlens.fitting.diagnostics import diagnose, estimate
from dirichlens.fitting.report import Diagnostic, FitReport
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.quantities import DIAGNOSED, SUMMARISED, quantity
from dirichlens.results.report import Verdict

_MOST_RHAT = 1.01
_ESS_PER_CHAIN = 100
_LEAST_TOLERANCE = 0.1
_FEWEST_KEPT = 20


def live_report(
    trace: Mapping[str, Floats], warmup: int, prepared: Prepared, options: FitOptions, *, same_start: bool
) -> FitReport:
    """Judge the traces. During warm-up the estimates come from its most recent sweeps."""
    sweeps = trace["components"].shape[1]
    kept = {name: values[:, warmup:] for name, values in trace.items() if name in DIAGNOSED}
    diagnostics = {name: diagnose(draws) for name, draws in kept.items()}
    shown = kept if sweeps > warmup else {name: trace[name][:, -5:] for name in kept}
    estimates: dict[str, Any] = {
        name: estimate(shown[name], ess=diagnostics[name].ess, floor=quantity(name).least) if sweeps else None
        for name in SUMMARISED
        if name in kept
    }
    counts, frequencies = np.unique(shown["components"], return_counts=True)
    verdict, advice = judge(kept["relative_entropy"], diagnostics, options, same_start=same_start)
    notices = list(prepared.notices)
    if same_start:
        notices.append(
            "All chains started from the same partition, so their agreement is weaker evidence than usual."
        )
    return FitReport(
        verdict=verdict,
        advice=advice,
        **estimates,
        component_distribution={
            int(k): n / frequencies.sum() for k, n in zip(counts, frequencies, strict=True)
        },
        diagnostics=diagnostics,
        rows=len(prepared.values),
        dims=prepared.projection.dims,
        sweeps=sweeps,
        warmup=warmup,
        notices=notices,
    )


def judge(
    entropy: Floats, diagnostics: Mapping[str, Diagnostic], options: FitOptions, *, same_start: bool = False
) -> tuple[Verdict, str]:
    """The verdict on chains x kept sweeps of relative entropy, with a sentence on what to do next."""
    chains, kept = entropy.shape
    if kept < _FEWEST_KEPT:
        return (
            "too_short",
            f"Judging needs at least {_FEWEST_KEPT} sweeps after warm-up. Let the run go on, or extend it.",
        )
    if chains == 1:
        return "too_short", "One chain cannot show whether the answer depends on its start. Run at least two."
    if same_start and not options.search and diagnostics["components"].constant:
        return (
            "too_short",
            "The chains have stayed where they all started. Start them apart, or turn the search on.",
        )

    means = entropy.mean(axis=1)
    span, allowed = np.ptp(means), max(options.tolerance * abs(means.mean()), _LEAST_TOLERANCE)
    if span <= allowed and all(_mixed(diagnostic, chains) for diagnostic in diagnostics.values()):
        return "converged", "The chains sample the same distribution. Use the result as it is."

    quarters = np.array([part.mean(axis=1) for part in np.array_split(entropy, 4, axis=1)])
    drift = abs(quarters[2:].mean() - quarters[:2].mean())
    if drift > allowed:
        return (
            "too_short",
            f"The relative entropy is still drifting, by {drift:.2f} nats. Run again with a longer warm-up.",
        )
    if span <= allowed:
        return "stable", (
            f"The chains have not mixed fully, but their relative entropies agree within {span:.2f} nats. "
            "Use the relative entropy with its interval; the partition is one of several that fit."
        )
    # Four standard errors of a chain's mean: about the range that chance alone gives a handful of chains.
    if span <= 4 * np.sqrt(quarters.var(axis=0, ddof=1).mean() / len(quarters)):
        return "too_short", f"The chains differ by {span:.2f} nats, which may still be noise. Extend the run."
    remedy = "a longer warm-up or fewer dimensions" if options.search else "the warm-up search turned on"
    return "disagree", (
        f"The chains' relative entropies run from {means.min():.2f} to {means.max():.2f} nats, "
        f"so the answer depends on the start. "
        f"Report the whole interval, or run again with {remedy}."
    )


def _mixed(diagnostic: Diagnostic, chains: int) -> bool:
    if diagnostic.rhat is None or diagnostic.ess is None:
        return diagnostic.constant
    return diagnostic.rhat <= _MOST_RHAT and diagnostic.ess >= _ESS_PER_CHAIN * chains
