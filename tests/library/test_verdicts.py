"""Diagnostics, verdicts and summaries, on traces whose truth is known."""

import numpy as np
import pytest
from scipy import signal

import dirichlens as dl
from dirichlens.fitting.diagnostics import diagnose, estimate
from dirichlens.fitting.summary import summarise
from dirichlens.fitting.verdict import judge

NOISE = np.random.default_rng(0).normal(size=(4, 1000))
CHAIN = np.arange(4)[:, None]
FROZEN = np.full((4, 1000), 7.0)


def moved_once(trace):
    trace = trace.copy()
    trace[0, 500] += 1
    return trace


def verdict(entropy, components=FROZEN, same_start=False, **options):
    diagnostics = {"relative_entropy": diagnose(entropy), "components": diagnose(components)}
    return judge(entropy, diagnostics, dl.FitOptions(**options), same_start=same_start)[0]


@pytest.mark.parametrize(
    ("entropy", "components", "expected"),
    [
        (20 + NOISE, FROZEN, "converged"),
        (20 + NOISE, moved_once(FROZEN), "converged"),
        (20 + NOISE, FROZEN + CHAIN, "stable"),
        (20 + NOISE, moved_once(FROZEN + CHAIN), "stable"),
        (20 + 0.01 * NOISE + 0.3 * CHAIN, FROZEN, "stable"),
        (0.001 * NOISE + 0.03 * CHAIN, FROZEN, "stable"),
        (20 + 0.01 * NOISE + 0.4 * CHAIN, FROZEN, "disagree"),
        (20 + NOISE[:, :10], FROZEN, "too_short"),
        (20 + NOISE[:1], FROZEN, "too_short"),
        (20 + 0.01 * NOISE + np.linspace(0, 5, 1000), FROZEN, "too_short"),
        (2 + np.tile(np.repeat([0.0, 1, 1, 0], 250), (4, 1)) + 0.1 * CHAIN, FROZEN, "too_short"),
    ],
)
def test_verdicts(entropy, components, expected):
    assert verdict(entropy, components) == expected


def test_chains_frozen_at_a_shared_start_prove_nothing():
    assert verdict(20 + NOISE, same_start=True, search=False) == "too_short"


def test_a_frozen_trace_gets_no_effective_sample():
    assert diagnose(FROZEN).ess is None
    assert diagnose(moved_once(FROZEN)).rhat is None
    assert diagnose(FROZEN + CHAIN).ess == 4


def test_ess_of_an_autoregression():
    draws = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 20_000)))
    assert diagnose(draws).ess == pytest.approx(draws.size * 0.2 / 1.8, rel=0.1)


def test_intervals_include_the_spread_between_chains():
    found = estimate(20 + 0.01 * NOISE + CHAIN)
    assert found.low < 20
    assert found.high > 23
    assert found.mcse == pytest.approx(np.std([0, 1, 2, 3], ddof=1) / 2, rel=0.01)


def test_the_summary_is_the_central_draw_whatever_its_label_names():
    tables = np.tile(np.repeat([5, 2], [12, 8]), (2, 8, 1))
    tables[1] = 9 - tables[1]
    tables[0, :4, 0] = 2
    tables[1, 7, :6] = 0
    summary = summarise(tables)
    assert summary.labels.tolist() == [0] * 12 + [1] * 8
    assert summary.certainty.tolist() == [0.75] + [1] * 19
