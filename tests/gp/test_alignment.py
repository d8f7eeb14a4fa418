"""Aligned curves in the library: the mathematics, known answers, curves with no answer, and bad input."""

import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.stats import multivariate_normal, norm

import dirichlens as dl
from dirichlens.gp.alignment.curves import CURVES, Curves, checked_curves
from dirichlens.gp.alignment.options import AlignmentKeywords
from dirichlens.steps import Task, finish
from dirichlens_torch import fit_alignment
from dirichlens_torch.gp.alignment import draws, priors
from dirichlens_torch.gp.alignment.model import LEVEL, Model
from dirichlens_torch.gp.alignment.posterior import Posteriors, improve, mirrored
from dirichlens_torch.gp.alignment.work import AlignmentWork
from tests.gp import curve_problems as problems

GRID = np.linspace(0, 1, 51)
SINES = problems.two_sines(0, points=100)
DOZEN = problems.two_sines(1, points=12, periods=1.25)
BRIEF = {"restarts": 2, "steps": 70}


@pytest.fixture(scope="module")
def aligned():
    return fit_alignment(SINES.curves, **BRIEF)


def unwarped_draw():
    model = Model(checked_curves([(x, y, 0.05) for x, y in DOZEN.curves]), [0, 1], 18)
    theta = 0.5 * torch.tensor(np.random.default_rng(0).normal(size=(1, model.size)))
    theta[0, 0], theta[:, model.blocks[1]][:, priors.BEND] = 0.5, 0
    return model, theta


def test_without_a_warping_the_evidence_is_that_of_the_exact_process():
    model, theta = unwarped_draw()
    owner, (x, y, error) = np.repeat([0, 1], 12), np.hstack([np.array(each) for each in model.data.values()])
    place = np.concatenate([model.aligned(theta, d, model.data[d][0])[0] for d in (0, 1)])
    width, signal, noise = (
        np.array([float(part(theta, d)) for d in owner]) for part in (model.width, model.signal, model.noise)
    )
    total = width[:, None] ** 2 + width**2
    shared = np.sqrt(2 * np.outer(width, width) / total) * np.exp(-((place[:, None] - place) ** 2) / total)
    private = priors.private_features(torch.tensor(x)) * torch.cat([model.private(theta, d) for d in owner])
    own = (LEVEL**2 + (private @ private.T).numpy()) * (owner[:, None] == owner)
    exact = multivariate_normal(cov=np.outer(signal, signal) * shared + own + np.diag(noise + error**2))
    assert float(model.condition(theta).evidence) == pytest.approx(exact.logpdf(y), rel=1e-4)


def test_alignments_and_warpings_rise_and_are_the_identity_at_zero():
    x = torch.linspace(-4, 4, 801, dtype=torch.float64)
    theta = torch.tensor(np.random.default_rng(0).normal(0, 2, (50, priors.OF_OTHERS)))
    theta[0] = 0
    value, slope = priors.warp(theta, x)
    for maps in (priors.align(theta, x), value):
        assert (maps.diff() > 0).all()
        np.testing.assert_allclose(maps[0], x, atol=1e-12)
    np.testing.assert_allclose(value.diff() / 0.01, (slope[:, 1:] + slope[:, :-1]) / 2, rtol=1e-6)


def test_the_steps_find_a_narrow_correlated_gaussian_and_its_evidence():
    random = np.random.default_rng(0)
    design, y = random.normal(size=(9, 5)) * [30, 10, 1, 1, 0.1], random.normal(size=9)

    class Regression:
        def condition(self, theta):
            residual = torch.tensor(y) - theta @ torch.tensor(design.T)
            return type("Given", (), {"evidence": norm.logpdf(0) * 9 - residual.square().sum(1) / 2})

    q = Posteriors(torch.ones(1, 5).double(), torch.eye(5).double()[None] / 10)
    for _ in range(150):
        q, bound = improve(Regression(), q, mirrored(random, 3, 5)[None], 1)
    covariance = np.linalg.inv(design.T @ design + np.eye(5))
    np.testing.assert_allclose(q.root[0] @ q.root[0].T, covariance, atol=1e-6)
    np.testing.assert_allclose(q.mean[0], covariance @ design.T @ y, atol=1e-6)
    exact = multivariate_normal(cov=design @ design.T + np.eye(9)).logpdf(y)
    assert float(bound) == pytest.approx(exact)
    assert draws.evidence(Regression(), q, 0, list(range(5)), 16, random) == pytest.approx(exact)


def test_a_power_law_a_scale_and_a_gap_are_recovered(aligned):
    [found] = aligned.report.comparisons
    assert (found.relation, aligned.verdict) == ("shared", "converged")
    assert np.abs(aligned.alignment(1, GRID) - SINES.alignment(GRID)).max() < 0.03
    assert found.pace.low < 1 < found.pace.high
    np.testing.assert_allclose(aligned.alignment(0, GRID), GRID, atol=1e-12)
    for curve, points in [(1, SINES.gap), *enumerate(SINES.unseen)]:
        assert problems.coverage(aligned, curve, *points) >= 0.85
    # In the gap the reference says most: the bands are not three times as wide as the noise.
    assert np.sqrt(aligned.predict(1, SINES.gap[0])[1]).mean() < 3 * 0.04 * SINES.scale
    warping = aligned.tables()["warpings"]
    truth = 5 + SINES.scale * warping.reference_value
    assert truth.between(warping.low, warping.high).mean() > 0.85
    assert (warping.high - warping.low).max() < 0.3 * np.ptp(truth)


def test_a_bent_warping_is_recovered():
    x = np.linspace(0, 1, 40)
    y = np.sin(10 * x) + np.random.default_rng(0).normal(0, 0.03, (2, 40))
    fit = fit_alignment([(x, y[0]), (x, np.exp(0.6 * y[1]))], restarts=1, steps=70)
    warping = fit.tables()["warpings"]
    truth = np.exp(0.6 * (values := warping.reference_value))
    line = np.polyval(np.polyfit(values, truth, 1), values)
    assert truth.between(warping.low, warping.high).mean() > 0.85
    assert np.std(warping.value - truth) < np.std(line - truth) / 2


def test_with_a_dozen_points_the_bands_are_wide_and_a_stranger_is_told_apart(aligned):
    x, y = DOZEN.curves[1]
    given = {"a": DOZEN.curves[0], "b": (100 * x[::-1], y[::-1]), "noise": problems.pure_noise(0, 12)[0]}
    fit = fit_alignment(given, **BRIEF)
    assert [each.relation for each in fit.report.comparisons] == ["shared", "unrelated"]
    assert "'b' as a hint" in fit.advice
    assert fit.verdict == "too_short"
    (low, high), truth = fit.alignment_band("b", 100 * GRID), DOZEN.alignment(GRID)
    assert np.mean((low < truth) & (truth < high)) > 0.85
    assert np.mean(high - low) > 2 * np.ptp(aligned.alignment_band(1, GRID), axis=0).mean()
    assert np.ptp(fit.alignment_band("noise", 6)) > 0.5
    drawn = dl.figures.alignment_figure(fit, "alignments")
    assert {trace.name for trace in drawn.data} == {"b", "Same position"}
    assert "'noise' is left out" in drawn.layout.meta["notices"][0]


@pytest.mark.parametrize(
    ("curves", "relation", "verdict", "words"),
    [
        (problems.pure_noise(1, 12), "unrelated", "converged", "Nothing in common"),
        (problems.unrelated(0, 40), "unrelated", "converged", "Nothing in common"),
        (problems.monotone(0), "monotone", "too_short", "can be made to match"),
    ],
    ids=["noise", "smooth", "monotone"],
)
def test_curves_that_fix_no_alignment_are_reported_so(curves, relation, verdict, words):
    fit = fit_alignment(curves, **BRIEF)
    assert (fit.report.comparisons[0].relation, fit.verdict) == (relation, verdict)
    assert words in fit.advice


def test_a_tie_between_two_pairings_of_the_peaks_widens_the_band():
    x = np.linspace(0, 1, 40)
    y = np.cos(6 * np.pi * x) * [[1], [-1]] + np.random.default_rng(1).normal(0, 0.05, (2, 40))
    fit = fit_alignment([(x, y[0]), (x, y[1])], steps=70)
    low, high = fit.alignment_band(1, 0.5)
    assert fit.verdict != "converged"
    assert "hint" not in fit.advice
    assert low < 0.36 < 0.64 < high


def test_a_run_at_half_the_pace_is_found_from_epochs_that_crowd_at_the_start():
    epochs = np.array([0, 1, 2, 3, 5, 8, 12, 20, 35, 60, 100])
    runs = [(epochs, t * np.exp(-t) + 0.3 * (1 - np.exp(-t / 5)), 0.005) for t in (epochs / 4, epochs / 8)]
    fit = fit_alignment(runs, restarts=1, steps=70)
    assert "logarithmic" in fit.notices[0]
    assert fit.alignment(1, [8, 20]) == pytest.approx([4, 10], rel=0.2)
    np.testing.assert_allclose(fit.alignment(0, epochs), epochs, atol=0.01)


def test_points_that_the_fit_cannot_follow_are_pointed_out():
    x, y = np.arange(40.0), np.sin(np.arange(40) / 4)
    notices = fit_alignment({"smooth": (x, y, 0.05), "spike": (x, y + 30 * (x == 17), 0.05)}, steps=5).notices
    assert len(notices) == 2
    assert "'spike' has a value far from all others, at 17" in notices[0]
    assert "'spike' is rougher than its errors explain" in notices[1]


def test_too_few_inducing_points_are_not_taken_for_nothing_in_common():
    fit = fit_alignment(problems.two_sines(0, points=80, periods=5).curves, inducing=4, restarts=1, steps=70)
    assert fit.verdict == "too_short"
    assert "Raise inducing" in fit.advice


def test_the_result_depends_on_neither_steps_nor_pauses():
    options, checkpoint = {"restarts": 2, "steps": 4}, None
    files = {CURVES: Curves(checked_curves(DOZEN.curves)).to_bytes()}
    for _ in range(2):
        work = AlignmentWork(Task([], options | {"steps": 2}, files, checkpoint))
        work.advance(0, 1)
        checkpoint = work.checkpoint()
    assert work.cut_short(1).notices == ["Interrupted after 2 of 2 steps."]
    resumed = finish(AlignmentWork(Task([], options, files, checkpoint)), files, progress=False, threads=2)
    assert resumed.verdict == "too_short"
    with torch.inference_mode():
        assert resumed.to_bytes() == fit_alignment(DOZEN.curves, **options).to_bytes()
    assert resumed.report != fit_alignment(DOZEN.curves, **options, seed=1).report


def test_it_opens_again_without_torch(aligned, tmp_path):
    aligned.save(path := tmp_path / "aligned.npz")
    opened = dl.load(path)
    assert opened.report == aligned.report
    for name, table in aligned.tables().items():
        pd.testing.assert_frame_equal(opened.tables()[name], table)
    code = (
        "import sys, dirichlens as d; print(d.load(sys.argv[1]).predict(1, 0.5)[0], 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert printed.split() == [str(aligned.predict(1, 0.5)[0]), "False"]


def test_editors_and_help_show_every_setting():
    assert set(AlignmentKeywords.__annotations__) == set(dl.AlignmentOptions.model_fields)
    assert set(AlignmentKeywords.__annotations__) < set(inspect.signature(fit_alignment).parameters)


X, Y = np.arange(6.0), np.sin(np.arange(6.0))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ((X[:4], Y[:4]), "'curve 1' has too few points: 4"),
        ((np.arange(5001), np.arange(5001)), "too many points"),
        (([0, 3, 1, 2, 3, 4], Y), "position 3 more than once"),
        ((X, Y[:5]), r"shape \(6,\) and values of shape \(5,\)"),
        ((X, Y, [1, 2]), "errors of shape"),
        ((X, Y, -1), "negative error"),
        ((X, [*Y[:5], np.nan]), "values of 'curve 1' must be finite"),
        ((X, np.ma.masked_less(Y, 0)), "none may be missing"),
        ((list("abcdef"), Y), "positions of 'curve 1' must be real numbers"),
        ((X, Y * 1j), "real numbers"),
        ((X, np.full(6, 0.1)), "constant"),
        (Y, r"as \(x, y\) or"),
    ],
)
def test_a_bad_curve_is_refused_with_its_cause(second, cause):
    with pytest.raises(dl.InputError, match=cause):
        fit_alignment([(X, Y), second])


def test_other_bad_input_is_refused_with_its_cause(aligned):
    for attempt, cause in [
        (lambda: fit_alignment([(X, Y)]), "2 to 6 curves, not 1"),
        (lambda: fit_alignment(None), "a list or a dict"),
        (lambda: fit_alignment([(X, Y)] * 2, steps=0), "steps"),
        (lambda: aligned.predict(2, X), "no curve 2"),
        (lambda: aligned.alignment("late", X), "no curve 'late'"),
        (lambda: aligned.alignment(1, [2]), "known only from -0.25 to 1.25"),
        (lambda: dl.figures.alignment_figure(aligned, "all"), "no part 'all'"),
    ]:
        with pytest.raises(dl.InputError, match=cause):
            attempt()
