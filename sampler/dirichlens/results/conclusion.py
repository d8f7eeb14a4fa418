"""From a run's kept partitions to its fit: the precise measures and the summary."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats
from dirichlens.measures.entropy import entropies
from dirichlens.mixture.checkpoint import Checkpoint, Draws
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.model import Model
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.results.diagnostics import estimate
from dirichlens.results.fit import Fit
from dirichlens.results.report import Estimate
from dirichlens.results.summary import evenly, label_agreement, summarise
from dirichlens.results.verdict import live_report

_MEASURED_PER_CHAIN = 20


def conclude(
    model: Model,
    prepared: Prepared,
    options: FitOptions,
    state: Checkpoint,
    draws: Draws,
    labels: Array | None,
    threads: int,
) -> Fit:
    """Build the fit of a run that has made at least one sweep."""
    chosen = evenly(len(draws.sweeps), _MEASURED_PER_CHAIN)

    def measure(chain: int) -> Floats:
        clustering, values = Clustering(model, np.zeros(model.rows, np.int64)), []
        for sweep, tables in zip(draws.sweeps[chosen].tolist(), draws.tables[chain, chosen], strict=True):
            clustering.assign(tables[model.order])
            rng = generator(options.seed, chain, sweep, Purpose.FINAL_MEASURE)
            found = entropies(
                clustering, state.trace["alpha"][chain, sweep], options.weights, options.points, rng
            )
            values.append(
                (found.relative_entropy().mean, found.total_correlation().mean, found.log_density.mcse)
            )
        return np.array(values)

    with ThreadPoolExecutor(threads) as pool:
        entropy, correlation, errors = np.array(list(pool.map(measure, range(options.chains)))).transpose(
            2, 0, 1
        )

    report = live_report(state.trace, state.chains[0].warmup, prepared, options, same_start=state.same_start)
    ess, error = report.diagnostics["relative_entropy"].ess, float(np.linalg.norm(errors) / errors.size)
    summary = summarise(draws.tables)
    final: dict[str, Any] = {
        "relative_entropy": estimate(entropy, ess=ess, least_error=error),
        "total_correlation": estimate(correlation, ess=ess, least_error=error),
        "label_agreement": None if labels is None else label_agreement(summary.labels, labels),
        "notices": report.notices + _early_end(report.sweeps, report.warmup, options),
        "final": True,
    }
    fit = Fit(prepared, options, report.model_copy(update=final), labels, state, draws, summary)
    if not len(prepared.held_out):
        return fit
    held_out = _held_out(fit.chain_log_densities(prepared.held_out))
    return replace(fit, report=fit.report.model_copy(update={"held_out_log_density": held_out}))


def _early_end(sweeps: int, warmup: int, options: FitOptions) -> list[str]:
    if sweeps <= warmup:
        return [f"The run ended in warm-up, at sweep {sweeps}. It was measured on the chains' last states."]
    return [f"The run ended at sweep {sweeps} of {options.sweeps}."] if sweeps < options.sweeps else []


def _held_out(by_chain: Floats) -> Estimate:
    pooled = special.logsumexp(by_chain, axis=0) - np.log(len(by_chain))
    mean, error = pooled.mean(), pooled.std() / np.sqrt(len(pooled))
    return Estimate(
        mean=mean,
        low=mean - 1.96 * error,
        high=mean + 1.96 * error,
        mcse=error,
        minimum=pooled.min(),
        maximum=pooled.max(),
        per_chain=by_chain.mean(axis=1).tolist(),
    )
