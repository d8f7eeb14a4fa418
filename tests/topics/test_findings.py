"""Data whose answer is known, and what the verdict says of it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dirichlens as dl
from dirichlens.topics.sharing import Evidence
from dirichlens.topics.verdict import judge
from tests.topics.planted import planted, shuffled, worst_cosine

TRUTH = planted(0, 120, shared=3, length=50)
QUICK = {"shared": 3, "private": 2, "chains": 2, "sweeps": 260, "warmup": 200, "folds": 2, "threads": 1}
BRIEF = QUICK | {"sweeps": 90, "warmup": 60}


@pytest.fixture(scope="module")
def fit():
    return dl.fit_topics(TRUTH.views, **QUICK)


def test_planted_topics_are_found_in_their_roles(fit):
    assert worst_cosine(fit, TRUTH) > 0.9
    assert fit.shared_fraction == pytest.approx(TRUTH.fractions, abs=0.04)
    assert fit.verdict == "stable"
    assert "Other counts of topics were not tried" in fit.advice
    for topic in fit.report.shared:
        assert topic.chains == 2
        assert fit.proportions[topic.typical[0].document].argmax() == topic.number
        for each in topic.views:
            assert fit.shared_topics[each.view][topic.number, int(each.words[0])] > 0.05
            assert each.correlation > 0.5


def test_the_held_out_gain_is_near_that_on_new_documents():
    views = planted(1, 700, shared=3, length=50).views
    fit, (a, b) = dl.fit_topics([each[:150] for each in views], **QUICK), (each[150:] for each in views)
    chances, frequencies = fit.predict(1, {0: sparse.csr_matrix(a)}), views[1][:150].sum(axis=0) + 0.5
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    gain = (b * np.log(chances / frequencies * frequencies.sum())).sum() / b.sum()
    found = fit.report.predictions[1]
    assert (found.view, found.given) == (1, [0])
    assert 0.03 < found.gain.low < gain < found.gain.high + 0.02


def noise(rng):
    """Rare words, for which smoothing alone would beat plain frequencies."""
    return [rng.multinomial(rng.integers(5, 40, 100), np.full(1500, 1 / 1500)) for _ in range(2)]


@pytest.mark.parametrize("views", [shuffled(TRUTH.views, 0), noise(np.random.default_rng(0))])
def test_unrelated_views_share_nothing(views):
    fit = dl.fit_topics(views, **BRIEF)
    assert [view.shares for view in fit.report.views] == [False, False]
    assert fit.shared_fraction.tolist() == [0, 0]
    assert max(view.fitted_fraction.mean for view in fit.report.views) > 0.1
    assert "share nothing" in fit.advice


def test_copies_of_documents_do_not_pass_for_sharing():
    views = [np.repeat(each[:12], 6, axis=0) for each in shuffled(TRUTH.views, 1)]
    fit = dl.fit_topics(views, **BRIEF | {"shared": 12})
    assert not any(view.shares for view in fit.report.views)
    assert "12 distinct documents are too few" in fit.advice


def test_of_three_views_the_unrelated_one_shares_nothing():
    views = {"a": TRUTH.views[0], "b": TRUTH.views[1], "other": planted(9, 120, length=20).views[0]}
    report = dl.fit_topics(views, **BRIEF).report
    assert [view.shares for view in report.views] == [True, True, False]
    gaining = {(each.view, *each.given) for each in report.predictions if each.gain.low > 0}
    assert gaining == {(0, 1, 2), (1, 0, 2), (0, 1), (1, 0)}
    assert "Nothing is shared by “other”" in report.advice


def test_a_shared_topic_that_serves_as_a_private_one_is_named():
    fit = dl.fit_topics(TRUTH.views, **QUICK | {"shared": 5, "private": 1})
    assert (fit.shared_fraction - TRUTH.fractions).max() > 0.1
    assert fit.verdict == "disagree"
    assert "too high" in fit.advice


@pytest.mark.parametrize(
    ("documents", "options", "cause"),
    [
        (4, {}, "too few to hold any out"),
        (30, {}, "30 distinct documents are too few"),
        (60, {"folds": 0}, "No documents were held out"),
        (60, {"chains": 1}, "One chain"),
        (60, {"warmup": 0, "sweeps": 20}, "too little warm-up"),
        (60, {"sweeps": 1, "warmup": None}, "at least 20 sweeps"),
    ],
)
def test_the_verdict_says_what_was_not_checked(documents, options, cause):
    fit = dl.fit_topics([each[:documents] for each in TRUTH.views], **BRIEF | options)
    assert fit.verdict == "too_short"
    assert cause in fit.advice
    assert False not in [view.shares for view in fit.report.views]
    assert dl.TopicFit.from_bytes(fit.to_bytes()).tables().keys() == fit.tables().keys()


def test_the_verdict_on_the_chains(fit):
    def judged(fractions, **changes):
        return judge(fit.report.model_copy(update=changes), fractions, Evidence([], 120, [], fit.options))

    steady, topics = np.full((2, 2, 40), 0.5), fit.report.shared
    mixed = {"log_joint": fit.report.diagnostics["log_joint"].model_copy(update={"rhat": 1.0, "ess": 500})}
    assert judged(steady, diagnostics=mixed)[0] == "converged"
    assert judged(steady + np.array([[0], [0.1]]), diagnostics=mixed)[0] == "disagree"
    assert "drifting" in judged(steady + np.linspace(0, 0.1, 40))[1]
    assert judged(steady, shared=[each.model_copy(update={"chains": 1}) for each in topics])[0] == "disagree"


def test_a_view_that_is_linked_either_way_or_has_few_words_is_not_said_to_share_nothing(fit):
    def found(*linked, words=6000):
        lost = dl.Estimate.with_error(-0.05, 0.01)
        pairs = zip(fit.report.predictions, linked, strict=True)
        changed = [each.model_copy(update={"gain": lost, "linked": flag}) for each, flag in pairs]
        return Evidence(changed, 120, [words] * 2, fit.options).shares(0)

    assert [found(False, False), found(True, False), found(False, True)] == [False, None, None]
    assert found(False, False, words=900) is None


def test_it_is_saved_and_opened(fit, tmp_path):
    fit.save(tmp_path / "topics.npz")
    opened = dl.load(tmp_path / "topics.npz")
    assert (type(opened), opened.report, repr(opened)) == (dl.TopicFit, fit.report, repr(fit))
    for name, table in fit.tables().items():
        pd.testing.assert_frame_equal(opened.tables()[name], table)
    np.testing.assert_array_equal(*(each.predict(0, {1: TRUTH.views[1]}) for each in (fit, opened)))
    words = fit.tables()["words"].query("view == 1")
    np.testing.assert_array_equal(words["private_1"], fit.private_topics[1][1])
    assert sum(bar.x[0] for bar in dl.figures.topic_figure(fit).data if bar.y[0] == 0) == pytest.approx(1)


@pytest.mark.parametrize(
    ("view", "given"),
    [(0, {0: TRUTH.views[0]}), (2, {0: TRUTH.views[0]}), (0, {}), (0, TRUTH.views), (0, {1: TRUTH.views[0]})],
)
def test_a_prediction_needs_another_view_with_its_own_words(fit, view, given):
    with pytest.raises(dl.InputError, match="view"):
        fit.predict(view, given)
