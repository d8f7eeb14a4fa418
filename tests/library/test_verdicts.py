"""Diagnostics, verdicts and summaries, on traces whose truth is known."""

import numpy as np
import pytest
from scipy import signal
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score

import dirichlens as dl
from dirichlens.fitting.diagnostics import diagnose, estimate
from dirichlens.fitting.summary import summarise
from dirichlens.fitting.verdict import judge, live_report
from dirichlens.preparation.preparing import prepare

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
    summary = summarise(tables, [0, 1])
    assert summary.labels.tolist() == [0] * 12 + [1] * 8
    # Row 0 is with the other component in four draws, and its own is halved in one.
    assert summary.certainty[0] == pytest.approx((11 + 4 / 20 + 1 / 2) / 16)
    assert summary.certainty[-1] == pytest.approx((12 + 4 * 8 / 9) / 16)


def report_of(entropies, joints, moved=0.0, rows=1000):
    noise = 0.01 * NOISE[:, :100]
    trace = {
        "relative_entropy": np.array(entropies)[:, None] + noise,
        "log_joint": rows * (np.array(joints)[:, None] + noise),
        "components": FROZEN[:, :100],
        "moved": np.reshape(moved, (-1, 1)) + 0 * noise,
    }
    prepared = prepare(np.random.default_rng(0).normal(size=(rows, 1)), dl.FitOptions())
    return live_report(trace, prepared, dl.FitOptions(warmup=0), None, same_start=False)


def test_a_stuck_chain_is_named_and_left_out():
    report = report_of([20, 20, 8, 20], [-5, -5, -17, -5])
    assert (report.stuck_chains, report.verdict) == ([2], "stable")
    assert "Chain 3" in report.advice
    assert "left out" in report.notices[-1]
    assert report.relative_entropy.low == pytest.approx(20, abs=0.1)
    assert report.relative_entropy.per_chain == pytest.approx([20, 20, 8, 20], abs=0.1)


def test_when_half_are_stuck_the_chains_disagree():
    report = report_of([20, 8, 8, 20], [-5, -17, -17, -5])
    assert (report.stuck_chains, report.verdict) == ([1, 2], "disagree")
    assert report.relative_entropy.low <= 8


def test_overlapping_components_are_not_taken_for_being_stuck():
    report = report_of([2, 2, 2.3, 2], [-5, -5, -6, -5], moved=[0, 0, 0.6, 0])
    assert (report.stuck_chains, report.verdict) == ([], "disagree")


@pytest.mark.parametrize("rows", [2, 19])
def test_few_rows_get_no_good_verdict(rows):
    report = report_of([1] * 4, [-5] * 4, rows=rows)
    assert report.verdict == "too_short"
    assert f"{rows} rows are too few" in report.advice


def test_the_summary_of_iris_is_typical_and_shows_its_doubt():
    X, species = load_iris(return_X_y=True)
    for prior in ({}, {"prior": dl.Prior()}):
        fit = dl.fit(
            X[:, [0, 2, 3]], chains=2, sweeps=600, warmup=30, points=100, folds=0, threads=1, **prior
        )
        typical = np.median(
            [adjusted_rand_score(species, each) for each in fit.partitions[:, ::4].reshape(-1, 150)]
        )
        assert adjusted_rand_score(species, fit.labels) > typical - 0.1
        assert np.median(fit.certainty[50:]) < 0.9 < np.median(fit.certainty[:50])
