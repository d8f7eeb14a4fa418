"""R-hat, effective sample size and intervals, for chains x draws of one quantity."""

import numpy as np
from scipy import special

from dirichlens.arrays import Floats
from dirichlens.fitting.report import Diagnostic
from dirichlens.results.report import Estimate, Z

_FEWEST_DRAWS = 8
_NEARLY_ALWAYS = 0.98
_MOST_RHAT, _ESS_PER_CHAIN = 1.01, 100


def diagnose(draws: Floats) -> Diagnostic:
    """Rank-normalised split R-hat and bulk ESS (Vehtari et al. 2021).

    They give a frozen trace full ESS, and an R-hat of 1 once it has moved a single time. So chains that sit
    at one value are marked constant instead, and chains that sit at different values get an ESS of one each.
    """
    from arviz_stats.base import array_stats

    chains, count = draws.shape
    if count < _FEWEST_DRAWS:
        return Diagnostic()
    # Rebuilding a partition's factors in another order moves its log joint in the last digits.
    noise = 1e-10 * np.abs(draws).max()
    usual = np.median(draws, axis=1, keepdims=True)
    if (np.abs(draws - usual) <= noise).mean(axis=1).min() >= _NEARLY_ALWAYS:
        same = bool(np.ptp(usual) <= noise)
        return Diagnostic(ess=None if same else chains, mcse=_error_between(draws), constant=same)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = {
            "rhat": array_stats.rhat(draws) if chains > 1 else np.nan,
            "ess": array_stats.ess(draws),
            "mcse": array_stats.mcse(draws),
        }
    return Diagnostic.model_validate(
        {name: float(value) for name, value in values.items() if np.isfinite(value)}
    )


def has_mixed(diagnostic: Diagnostic, chains: int) -> bool:
    """By R-hat and ESS, and so never where they are not defined."""
    rhat, ess = diagnostic.rhat, diagnostic.ess
    return rhat is not None and ess is not None and rhat <= _MOST_RHAT and ess >= _ESS_PER_CHAIN * chains


def _error_between(draws: Floats) -> float:
    return float(draws.mean(axis=1).std(ddof=1) / np.sqrt(len(draws))) if len(draws) > 1 else 0.0


def estimate(
    draws: Floats,
    *,
    counted: list[int] | None = None,
    ess: float | None = None,
    least_error: float = 0.0,
    floor: float | None = 0.0,
) -> Estimate:
    """Pool the `counted` chains, or all. The error is at least what the spread of their means implies.

    `ess` is that of the whole trace which `draws` were thinned from, and `least_error` that of measuring
    them. `floor` is the least value possible, which stops the interval however uncertain it is.
    """
    per_chain, draws = draws.mean(axis=1).tolist(), draws if counted is None else draws[counted]
    means, between = draws.mean(axis=1), _error_between(draws)
    within = draws.std() / np.sqrt(min(draws.size, ess or draws.size))
    mean, mcse = float(means.mean()), float(max(between, within, least_error))
    reach = max(Z * mcse, special.stdtrit(len(draws) - 1, 0.975) * between if between else 0.0)
    low, high = np.quantile(draws, [0.025, 0.975])
    return Estimate(
        mean=mean,
        low=min(low, means.min(), mean - reach if floor is None else max(mean - reach, floor)),
        high=max(high, means.max(), mean + reach),
        mcse=mcse,
        minimum=draws.min(),
        maximum=draws.max(),
        per_chain=per_chain,
    )
