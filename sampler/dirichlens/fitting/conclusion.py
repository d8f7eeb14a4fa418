"""From a run's kept partitions to its fit: the precise measures and the summary."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats
from dirichlens.fitting.diagnostics import estimate
from dirichlens.fitting.posterior import Posterior
from dirichlens.fitting.report import FitReport
from dirichlens.fitting.summary import evenly, label_agreement, summarise
from dirichlens.measures.entropy import Entropies, entropies
from dirichlens.mixture.checkpoint import Checkpoint, Draws
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.model import Model
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import Prepared
from dirichlens.results.report import Estimate

_MEASURED_PER_CHAIN = 20
_MEASURES = {"relative_entropy": Entropies.relative_entropy, "total_correlation": Entropies.total_correlation}
"""What is measured precisely, on kept partitions."""


def conclude(
    model: Model,
    prepared: Prepared,
    options: FitOptions,
    state: Checkpoint,
    draws: Draws,
    labels: Array | None,
    report: FitReport,
    threads: int,
) -> Posterior:
    """Build the fit of a run that has made at least one sweep, and whose traces gave this `report`."""
    chosen = evenly(len(draws.sweeps), _MEASURED_PER_CHAIN)

    def measure(chain: int) -> Floats:
        clustering, values = Clustering(model, np.zeros(model.rows, np.int64)), []
        for sweep, ids in zip(draws.sweeps[chosen].tolist(), draws.ids[chain, chosen], strict=True):
            clustering.assign(ids[model.order])
            rng = generator(options.seed, chain, sweep, Purpose.FINAL_MEASURE)
            found = entropies(
                clustering, state.trace["alpha"][chain, sweep], options.weights, options.points, rng
            )
            values.append([found.log_density.mcse, *(of(found).mean for of in _MEASURES.values())])
        return np.array(values)

    with ThreadPoolExecutor(threads) as pool:
        errors, *measured = np.array(list(pool.map(measure, range(options.chains)))).transpose(2, 0, 1)

    ess, error = report.diagnostics["relative_entropy"].ess, float(np.linalg.norm(errors) / errors.size)
    summary = summarise(draws.ids)
    final: dict[str, Any] = {
        name: estimate(values, ess=ess, least_error=error)
        for name, values in zip(_MEASURES, measured, strict=True)
    }
    final |= {
        "label_agreement": None if labels is None else label_agreement(summary.labels, labels),
        "notices": report.notices + _early_end(report.sweeps, report.warmup, options),
        "final": True,
    }
    fit = Posterior(prepared, options, report.model_copy(update=final), labels, state, draws, summary)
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
    return Estimate.with_error(
        pooled.mean(),
        pooled.std() / np.sqrt(len(pooled)),
        minimum=pooled.min(),
        maximum=pooled.max(),
        per_chain=by_chain.mean(axis=1).tolist(),
    )
