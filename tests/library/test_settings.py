"""Settings that are changed for a rerun or an extension follow one set of rules."""

import numpy as np
import pytest

import dirichlens as dl
from dirichlens.fitting.work import MixtureWork
from dirichlens.steps import GivenInput, Task, store_files
from dirichlens.topics.options import TopicOptions
from tests.library.twin import blobs

X, CLASSES = blobs(0, 90, 3)
SMALL = {"chains": 2, "folds": 2, "points": 100}


def cut_short_after(steps, **options):
    files = {}
    work = MixtureWork(Task([GivenInput("the array", X)], SMALL | options, files))
    while not steps(step := work.advance(0, 1)):
        store_files(step, files)
    store_files(step, files)
    return work.cut_short(1)


def test_an_extension_keeps_the_warm_up_in_the_fit_and_in_its_options():
    longer = dl.fit(X, sweeps=10, **SMALL).extend(20)
    assert (longer.warmup, longer.options.warmup_sweeps, longer.report.sweeps) == (5, 5, 30)


def test_a_run_that_was_stopped_in_warm_up_keeps_draws_once_it_is_extended():
    longer = cut_short_after(lambda step: step.completed == 5).extend(15)
    assert (longer.warmup, longer.options.warmup_sweeps, longer.report.sweeps) == (10, 10, 20)
    assert longer.draw_sweeps.tolist() == list(range(10, 20))


@pytest.mark.parametrize(
    ("done", "total", "warmup"), [(50, 150, 75), (200, 210, 200), (50, 301, 300), (600, 700, 300)]
)
def test_no_sweep_that_was_made_as_warm_up_is_ever_kept(done, total, warmup):
    assert dl.FitOptions().extended(done, total).warmup_sweeps == warmup


def test_a_topic_model_finishes_its_warm_up_first():
    longer = TopicOptions().extended(50, 150)
    assert (longer.warmup_sweeps, longer.sweeps) == (300, 400)


def test_a_run_that_was_stopped_in_its_folds_keeps_their_score_and_can_finish_them():
    counted = iter(range(9))
    stopped = cut_short_after(lambda step: next(counted) == 8, sweeps=20)
    assert stopped.held_out_entropy.mean > 1
    assert stopped.verdict == "too_short"
    assert "The folds had not finished" in " ".join(stopped.notices)
    assert stopped.extend(19).held_out_entropy == dl.fit(X, sweeps=20, **SMALL).held_out_entropy


@pytest.mark.parametrize("before", [None, "quick", "paper"])
@pytest.mark.parametrize("after", [None, "quick", "paper"])
def test_a_new_preset_keeps_nothing_of_the_old_one_or_of_an_extension(before, after):
    first = dl.FitOptions(preset=before, seed=7)
    first = first if before == after else first.extended(first.sweeps, first.sweeps + 100)
    assert first.changed({"preset": after}) == dl.FitOptions(preset=after, seed=7)


def test_a_prior_of_ones_own_outlasts_a_preset_and_cannot_also_be_learned():
    own = dl.FitOptions(preset="paper", prior=dl.Prior(kappa=0.5)).changed({"preset": "quick"})
    assert (own.prior.kappa, own.learn_prior) == (0.5, False)
    for attempt in (
        lambda: dl.fit(X, prior=dl.Prior(kappa=0.5), learn_prior=True),
        lambda: own.changed({"prior": {"kappa": 0.2}, "learn_prior": True}),
    ):
        with pytest.raises(dl.InputError, match="either prior or learn_prior"):
            attempt()


def test_a_preset_only_fills_in_settings():
    named = dl.fit(X, preset="quick", folds=2)
    spelled_out = dl.fit(X, **named.options.model_dump() | {"preset": None})
    assert spelled_out.report == named.report


def test_one_class_takes_new_rows_after_it_is_saved_alone(tmp_path):
    wide = X @ np.random.default_rng(0).normal(size=(3, 12))
    one = dl.fit_classes(wide, CLASSES, dims=2, sweeps=4, **SMALL).fits["0"]
    one.save(tmp_path / "one.npz")
    loaded = dl.load(tmp_path / "one.npz")
    np.testing.assert_array_equal(loaded.score_samples(wide), one.score_samples(wide))
    np.testing.assert_array_equal(loaded.novelty(wide), one.novelty(wide))


@pytest.mark.parametrize("settings", [{}, {"scale": "rows"}])
def test_one_class_reads_new_rows_as_its_own_were_read_even_at_the_same_width(settings):
    flat = X @ np.random.default_rng(0).normal(size=(3, 4)) + 5
    classes = dl.fit_classes(flat, CLASSES, sweeps=4, **SMALL | settings)
    assert classes.report.dims == 4
    np.testing.assert_array_equal(classes.fits["0"].transform(flat), classes.transform(flat))
    each = [fit.score_samples(flat) + np.log(fit.report.rows / len(flat)) for fit in classes.fits.values()]
    np.testing.assert_allclose(np.logaddexp.reduce(each), classes.score_samples(flat))
