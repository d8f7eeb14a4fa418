"""The score belongs to the layer: not to its rounding, its copies, its spare axes or a few huge units."""

import numpy as np
import pytest
from scipy import signal, special, stats
from sklearn.datasets import load_digits

import dirichlens as dl
from dirichlens.fitting.work import MixtureWork
from dirichlens.measures.blurring import Students, blurred_reference, blurred_scores
from dirichlens.options import FitOptions
from dirichlens.preparation import related
from dirichlens.preparation.preparing import prepare
from dirichlens.preparation.scaling import dominant
from dirichlens.steps import GivenInput, Task, store_files
from tests.library.test_arrays import as_bfloat16
from tests.library.test_held_out import normal, two_clusters

QUICK = {"preset": "quick", "folds": 2, "describe": False, "points": 100}
CLASSES = np.arange(400) % 4
FOUR = 2 * normal(4, 16, seed=1)[CLASSES] + normal(400, 16, seed=2)


def views(rows, count, jitter):
    return np.repeat(rows, count, axis=0) + jitter * normal(count * len(rows), rows.shape[1], seed=9)


def first_convolution(stored):
    images = load_digits().images[:400]
    kernels = stored(normal(16, 3, 3).astype(np.float32))
    return stored(
        np.array([signal.convolve(images, each[None], "same").mean(axis=(1, 2)) for each in kernels]).T
    )


def test_a_flat_layer_scores_little_whatever_its_precision():
    single, half = (dl.fit(first_convolution(stored), **QUICK) for stored in (np.float32, as_bfloat16))
    assert single.held_out_entropy.mean < 3
    assert half.held_out_entropy.mean == pytest.approx(single.held_out_entropy.mean, rel=0.1, abs=0.1)


def test_a_finer_resolution_shows_more_of_a_thin_curve():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 600)
    fine, usual = (dl.fit(np.c_[np.cos(angle), np.sin(angle)], resolution=it, **QUICK) for it in (0.01, 0.05))
    # A ring of length 2 pi, as thick as the noise, against a Gaussian of variance 1/2.
    truth = np.log(np.pi * np.e) - np.log(2 * np.pi * np.sqrt(2 * np.pi * np.e / 2) * 0.05)
    assert 0.7 * truth < usual.held_out_entropy.low < truth
    assert fine.held_out_entropy.low > usual.held_out_entropy.high


@pytest.mark.parametrize("jitter", [0.05, 0.2])
def test_views_of_noise_are_noise(jitter):
    fit = dl.fit(views(normal(100, 16), 4, jitter), **QUICK)
    assert fit.held_out_entropy.mean < 0.05
    assert "near copies" in fit.notices[0]


def test_views_do_not_hide_the_clusters_of_their_examples():
    plain, viewed = (dl.fit(X, **QUICK).held_out_entropy for X in (FOUR[:120], views(FOUR[:120], 4, 0.05)))
    assert viewed.mean == pytest.approx(plain.mean, rel=0.2)


@pytest.mark.parametrize(
    "X",
    [normal(2000, 1), normal(2000, 2), normal(600, 30), 30 * normal(6, 8)[np.arange(60) % 6] + normal(60, 8)],
    ids=["a line", "a plane", "noise", "a few small clusters"],
)
def test_what_is_close_by_chance_or_is_a_cluster_is_no_copy(X):
    assert len(np.unique(prepare(X, dl.FitOptions()).groups)) == len(X)


def test_copies_are_found_among_more_rows_than_are_searched_at_once(monkeypatch):
    monkeypatch.setattr(related, "_MOST_SEARCHED", 600)
    monkeypatch.setattr(related, "_CELL", 200)
    groups = prepare(views(normal(500, 16), 3, 0.1), dl.FitOptions()).groups.reshape(500, 3)
    assert (groups == np.arange(0, 1500, 3)[:, None]).mean() > 0.97


def test_rows_with_one_id_share_a_fold_and_are_set_aside_together():
    ids = np.repeat([f"image {number}" for number in range(100)], 4)
    fit = dl.fit(dl.Representation("views", views(normal(100, 16), 4, 0.6), ids=ids), holdout=0.2, **QUICK)
    assert fit.held_out_entropy.mean < 0.05
    assert (len(fit.rows), len(set(ids[fit.rows]))) == (320, 80)


def test_near_copies_are_set_aside_together_and_do_not_help_the_probe():
    X, labels = views(normal(100, 64), 4, 0.1), np.repeat(np.arange(100) % 2, 4)
    fit = dl.fit(X, labels=labels, holdout=0.25, **QUICK | {"describe": True, "dims": 16})
    assert (len(fit.rows), len(set(fit.rows // 4))) == (300, 75)
    assert fit.report.probe_accuracy.mean == dl.describe(X, labels).probe_accuracy < 0.65
    assert dl.describe(X, labels, group_copies=False).probe_accuracy > 0.8


def test_a_word_that_recurs_in_many_texts_does_not_chain_them_into_one_group():
    rng, texts = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    X = normal(150, 16)[rng.permutation(600) % 150] + 0.05 * normal(600, 16, seed=1)
    assert len(np.unique(prepare(X, dl.FitOptions(), texts * 10).groups)) == 60


def test_spare_axes_do_not_hide_clusters():
    X = np.c_[FOUR, normal(400, 240, seed=3)] @ np.linalg.qr(normal(256, 256, seed=4))[0]
    few, auto, many = (dl.fit(X, labels=CLASSES, dims=dims, **QUICK) for dims in (16, "auto", 64))
    assert few.held_out_entropy.mean > 1.5
    assert min(auto.held_out_entropy.mean, many.held_out_entropy.mean) > 0.95 * few.held_out_entropy.mean
    assert (auto.report.dims, auto.report.scored_dims, many.report.dims) == (8, 64, 64)
    assert auto.report.label_agreement.adjusted_rand > 0.97
    assert (auto.predict(X) == auto.labels).mean() > 0.99
    assert auto.extend(2).held_out_entropy == auto.held_out_entropy


def test_narrow_data_keeps_its_columns_and_their_correlation():
    fit = dl.fit(FOUR, **QUICK)
    assert (fit.report.reduced, fit.report.dims, fit.ladder.correlation.low > 1) == (False, 16, True)
    assert dl.fit(FOUR, rotate=True, **QUICK).ladder.correlation.mean == 0


def test_blurred_densities_are_those_of_the_formula():
    rng, blurs = np.random.default_rng(0), [0.1, 2.0]
    roots, rows, noise = rng.normal(size=(2, 3, 3)), rng.normal(size=(5, 3)), rng.normal(size=(2, 5, 3))
    mixture = Students(np.array([0.3, 0.7]), normal(2, 3), roots @ roots.mT, np.array([5.0, 40.0]))
    found = blurred_scores(mixture, rows, noise, blurs)
    reference = blurred_reference(np.array([1, 2, 3]), rows, noise, blurs)
    for place, blur in enumerate(blurs):
        points, terms = rows + blur * np.r_[noise, -noise], []
        for weight, location, scale, df in zip(*mixture, strict=True):
            wider = scale + blur**2 * np.eye(3)
            thinner = df * 3 / np.trace(np.linalg.solve(wider, scale))
            terms.append(np.log(weight) + stats.multivariate_t(location, wider, thinner).logpdf(points))
        np.testing.assert_allclose(found[place], special.logsumexp(terms, axis=0).mean(axis=0), atol=1e-3)
        plain = stats.norm(0, np.hypot([1, 2, 3], blur)).logpdf(points).sum(axis=2).mean(axis=0)
        np.testing.assert_allclose(reference[place], plain)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_every_blur_has_its_known_score(covariance):
    fit, grid = dl.fit(two_clusters(1200), covariance=covariance, **QUICK), np.linspace(-15, 15, 3001)
    table = fit.tables()["blur"]
    assert table["blur"].tolist() == [0, 0.025, 0.05, 0.1, 0.2]
    for blur, mean in zip(table["blur"], table["mean"], strict=True):
        width = np.sqrt(1 + 0.05**2 * 17 + blur**2 * 19)
        density = (stats.norm(4, width).pdf(grid) + stats.norm(-4, width).pdf(grid)) / 2
        truth = stats.norm(0, np.hypot(4, width)).entropy() - np.trapezoid(special.entr(density), grid)
        assert mean == pytest.approx(truth, abs=0.06)
    assert np.nanmean(fit.coarse_entropy.per_row) == pytest.approx(table["mean"][3])


@pytest.mark.parametrize("columns", [16, 120])
def test_a_few_huge_units_are_scaled_down_and_named(columns):
    X = FOUR @ normal(16, columns) / 4 + normal(400, columns, seed=5)
    huge = X * np.where(np.isin(np.arange(columns), [1, 4, 9]), 100, 1)
    plain, scaled, raw = dl.fit(X, **QUICK), dl.fit(huge, **QUICK), dl.fit(huge, scale="none", **QUICK)
    assert "3 dominant columns (1, 4, 9," in scaled.notices[0]
    assert scaled.coarse_entropy.mean == pytest.approx(plain.coarse_entropy.mean, rel=0.25)
    assert raw.coarse_entropy.mean < 0.6 * plain.coarse_entropy.mean
    np.testing.assert_allclose(
        scaled.sample(2000).std(axis=0)[[1, 4, 9]], huge.std(axis=0)[[1, 4, 9]], rtol=0.3
    )


@pytest.mark.parametrize(
    ("spread", "found"),
    [
        (np.r_[np.ones(60), 100, 100, 10], [60, 61, 62]),
        (np.arange(1, 65) ** -0.5, []),
        (np.r_[np.full(16, 10), np.ones(240)], []),
        (np.array([100, 1, 1]), []),
    ],
    ids=["three", "a decaying spectrum", "too many", "too narrow"],
)
def test_only_a_few_units_far_above_the_rest_are_dominant(spread, found):
    assert dominant(spread).tolist() == found


@pytest.mark.parametrize(("scale", "factors"), [("units", (1, 40)), ("rows", (400, 1))])
def test_a_scale_removes_what_it_names_from_old_rows_and_new(scale, factors, tmp_path):
    X = np.c_[FOUR, normal(400, 24, seed=3)]
    stretched = X * np.exp(normal(*factors, seed=6))
    plain = dl.fit(X, scale=scale, dims=8, **QUICK)
    dl.fit(stretched, scale=scale, dims=8, **QUICK).save(tmp_path / "fit.npz")
    fit = dl.load(tmp_path / "fit.npz")
    assert fit.coarse_entropy.mean == pytest.approx(plain.coarse_entropy.mean, rel=0.05)
    np.testing.assert_allclose(fit.transform(stretched), plain.transform(X), atol=1e-6)
    assert 0.5 < np.median(fit.novelty(stretched)) < 2


def test_the_library_the_studies_and_the_forms_share_one_default():
    from dirichlens.studies.options import CnnStudy, PretrainedStudy

    assert {dl.FitOptions().dims, CnnStudy().analysis.dims, PretrainedStudy(model="a").analysis.dims} == {
        "auto"
    }


def test_rounds_in_fewer_axes_give_the_same_bytes_when_resumed_after_every_step():
    X, options = np.c_[FOUR[:160], normal(160, 60, seed=3)], QUICK | {"sweeps": 2}
    given, files, checkpoint = GivenInput("the array", X), {}, None
    while not (step := (work := MixtureWork(Task([given], options, files, checkpoint))).advance(0, 1)).result:
        store_files(step, files)
        checkpoint = work.checkpoint()
    assert step.result.report.dims < step.result.report.scored_dims
    assert step.result.to_bytes() == dl.fit(X, **options).to_bytes()


@pytest.mark.parametrize("settings", [{"dims": None}, {"covariance": "diagonal"}])
def test_a_flat_layer_that_keeps_its_columns_says_what_sets_its_score(settings):
    rows = np.random.default_rng(0).normal(size=(100, 4))
    assert not prepare(rows, FitOptions(**settings)).notices
    assert "the resolution sets" in prepare(np.c_[rows, rows[:, 0]], FitOptions(**settings)).notices[0]


def test_small_tight_classes_are_clusters_where_the_labels_say_so():
    classes = np.arange(400) % 40
    X = 4 * normal(40, 16)[classes] + normal(400, 16, seed=1)
    fit = dl.fit(X, labels=classes, **QUICK | {"describe": True})
    assert fit.held_out_entropy.mean > 8
    assert fit.report.probe_accuracy.mean > 0.95


def test_structure_in_a_few_dominant_units_survives_their_scaling():
    X = normal(400, 200) + 20 * np.eye(4, 200)[CLASSES]
    fit = dl.fit(X, labels=CLASSES, **QUICK)
    assert "4 dominant columns" in fit.notices[0]
    assert fit.held_out_entropy.mean > 2
    assert fit.report.label_agreement.purity == 1


def test_small_samples_of_narrow_noise_have_no_copies():
    samples = [normal(400, 1 + seed % 2, seed=seed) for seed in range(40)]
    assert sum(bool(prepare(X, dl.FitOptions()).notices) for X in samples) <= 1
