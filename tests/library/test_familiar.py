"""The familiar measures against independent implementations, and on data whose answer is known."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dirichlens as dl
from tests.support.seed import blobs

DIGITS, LABELS = load_digits(return_X_y=True)


def test_digits_give_the_values_of_dadapy_scikit_learn_and_the_definition():
    found, variances = dl.describe(DIGITS, LABELS), PCA().fit(DIGITS).explained_variance_
    # DADApy's compute_id_2NN gives this; benchmarks/meaning.py runs it.
    assert found.intrinsic_dimension == pytest.approx(8.91, abs=0.01)
    assert found.participation_ratio == pytest.approx(variances.sum() ** 2 / np.square(variances).sum())
    probe, folds = (
        make_pipeline(StandardScaler(), LogisticRegression()),
        StratifiedKFold(shuffle=True, random_state=0),
    )
    assert found.probe_accuracy == pytest.approx(
        cross_val_score(probe, DIGITS, LABELS, cv=folds).mean(), abs=0.002
    )
    means = np.array([DIGITS[digit == LABELS].mean(axis=0) for digit in range(10)])
    within, between = np.cov((DIGITS - means[LABELS]).T, bias=True), np.cov(means.T, bias=True)
    assert found.collapse == pytest.approx(np.trace(within @ np.linalg.pinv(between, 1e-10)) / 10)


@pytest.mark.parametrize("X", [DIGITS, DIGITS[:40], DIGITS[:300].astype(np.float32) + 50])
def test_rankme_is_that_of_the_singular_values_without_centring(X):
    singular = np.linalg.svd(X.astype(float), compute_uv=False)
    shares = singular / singular.sum() + 1e-7
    assert dl.describe(X).rankme == pytest.approx(np.exp(-shares @ np.log(shares)), rel=1e-3)


def test_a_bent_sheet_has_two_dimensions_whatever_its_units_copies_and_width():
    u, v = np.random.default_rng(0).random((2, 900))
    sheet = np.c_[np.sin(5 * u), np.cos(5 * u), 3 * v] @ np.random.default_rng(1).normal(size=(3, 3000))
    found = dl.describe(sheet).measures["intrinsic_dimension"]
    assert found.low < 2 < found.high < 2.4
    again = dl.describe(1e60 * np.vstack([sheet, sheet[:300]]) + 1e62)
    assert again.intrinsic_dimension == pytest.approx(found.mean)


def test_intervals_cover_the_spread_between_samples():
    samples = (np.random.default_rng(seed).normal(size=(200, 4)) * [3, 2, 1, 1] for seed in range(40))
    found = [dl.describe(X + np.eye(4)[np.arange(200) % 2] * 4, np.arange(200) % 2).measures for X in samples]
    assert len(found[0]) == 5
    for name in found[0]:
        centre = np.mean([each[name].mean for each in found])
        assert sum(each[name].low <= centre <= each[name].high for each in found) >= 34, name


@pytest.mark.parametrize("columns", [20, 1100])
def test_a_probe_finds_nothing_in_noise_even_where_rows_are_copied(columns):
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(150, columns)), rng.integers(2, size=150)
    nearly = np.repeat(noise, 3, axis=0) + rng.normal(size=(450, columns)) / 100
    for X, groups in ((np.repeat(noise, 3, axis=0), None), (nearly, np.arange(450) // 3)):
        found = dl.describe(X, np.repeat(labels, 3), groups=groups).measures["probe_accuracy"]
        assert found.low < 0.55
    assert dl.describe(noise + 3 * labels[:, None], labels).probe_accuracy > 0.99


def test_what_the_rows_cannot_give_is_none():
    X, labels = blobs()
    assert dl.describe(X).probe_accuracy is dl.describe(X, np.arange(90)).collapse is None
    assert dl.describe(X, np.zeros(90)).probe_accuracy is None
    assert dl.describe(X[:2], labels[:2]).measures.keys() == {"participation_ratio", "rankme"}
    assert dl.describe(np.indices((12, 12)).reshape(2, -1).T).intrinsic_dimension is None
    assert dl.describe(np.eye(3)[labels] + X / 1e6, labels).collapse < 1e-10
    with pytest.raises(dl.InputError, match="constant"):
        dl.describe(np.ones((9, 2)))
    with pytest.raises(dl.InputError, match="one label per row"):
        dl.describe(X, labels[1:])


def test_a_fit_reports_them_and_keeps_them_when_extended():
    X, labels = blobs()
    fit = dl.fit(X, labels=labels, chains=2, sweeps=30, points=100, folds=0)
    for each in (fit, dl.Fit.from_bytes(fit.extend(2).to_bytes())):
        assert dl.describe(X, labels).measures.items() <= each.report.measures.items()
    assert fit.report.measures["label_information"].mean == pytest.approx(
        fit.report.label_agreement.mutual_information, abs=0.005
    )
    points = dl.figures.curve_figure({"a": [fit, fit]}, "probe_accuracy").data[-1]
    assert points.y == (dl.describe(X, labels).probe_accuracy,) * 2
    assert points.meta["columns"]["verdict"] == ["", ""]
