"""A difference is real only between scores that were measured alike, and beyond the luck of a seed."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_digits

import dirichlens as dl
from tests.library.test_held_out import normal, two_clusters

QUICK = {"preset": "quick", "folds": 2, "describe": False, "points": 100}
X = two_clusters(300)


@pytest.fixture(scope="module")
def fit():
    return dl.fit(X, **QUICK)


@pytest.mark.parametrize(
    ("rows", "settings", "advice"),
    [
        (100, {}, "Rerun the larger on 100"),
        (300, {"folds": 3}, r"folds (2 and 3)"),
        (300, {"covariance": "diagonal"}, "covariance"),
        (300, {"resolution": 0.5}, "resolution (0.05 and 0.5)"),
        (300, {"preset": None, "sweeps": 4, "chains": 1}, "preset and warm-up"),
        (300, {"dims": 1}, "dims=1"),
    ],
)
def test_fits_that_were_measured_differently_are_never_really_different(fit, rows, settings, advice):
    difference = dl.compare(fit, dl.fit(normal(rows, 3), **QUICK | settings))
    assert difference.low > 0
    assert (difference.comparable, difference.real, difference.holds_at) == (False, False, [])
    assert advice in difference.notices[0]


def test_stored_fits_of_unrecorded_width_are_not_comparable_in_unlike_axes():
    fits = (dl.fit(X, dims=dims, **QUICK) for dims in (1, 3))
    stored = (replace(each, report=each.report.model_copy(update={"columns": None})) for each in fits)
    difference = dl.compare(*stored)
    assert not difference.comparable
    assert "dims=1" in difference.notices[0]


def test_a_real_difference_says_at_which_blurs_it_holds(fit):
    difference = dl.compare(fit, dl.fit(normal(300, 3), **QUICK), measure="coarse_entropy")
    assert (difference.comparable, difference.real) == (True, True)
    assert difference.holds_at == [0, 0.025, 0.05, 0.1, 0.2]
    assert difference.mean == difference.by_blur[3].mean == pytest.approx(fit.coarse_entropy.mean, abs=0.02)


def test_a_sign_that_flips_is_said(fit):
    detailed = normal(300, 3)
    detailed[:, 1:] = 0.1 * np.sign(detailed[:, 1:])
    difference = dl.compare(dl.fit(detailed, **QUICK), fit)
    assert difference.real
    assert 0.2 not in difference.holds_at
    assert "sign flips" in difference.notices[-1]


def test_two_seeds_on_the_same_rows_are_seldom_called_different():
    fits = [dl.fit(load_digits().data[:300], dims=8, seed=seed, **QUICK | {"folds": 3}) for seed in range(7)]
    assert sum(dl.compare(a, b).real for a, b in combinations(fits, 2)) <= 1
