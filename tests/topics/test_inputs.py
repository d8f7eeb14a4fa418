"""What can be a view, what cannot, and that steps and threads change nothing."""

from dataclasses import replace
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import dirichlens as dl
from dirichlens.steps import Task, store_files
from dirichlens.topics.fit import _as_input
from dirichlens.topics.options import TopicOptions
from dirichlens.topics.work import TopicWork
from tests.topics.planted import planted, token_layers

A, B = planted(0, 20, length=10).views
TINY = {"shared": 2, "private": 1, "chains": 2, "sweeps": 4, "folds": 2}
ENOUGH = TINY | {"sweeps": 70, "warmup": 50}
EARLY, LATE = token_layers()


def changed(value, at=(3, 5)):
    counts = A.astype(float)
    counts[at] = value
    return counts


def some_rows(layer, kept):
    names = ("values", "labels", "source_rows", "position", "spans", "texts")
    return replace(layer, **{name: getattr(layer, name)[kept] for name in names})


@pytest.mark.parametrize(
    ("views", "cause"),
    [
        ([changed(-1), B], "negative count in view 0: -1 at row 3, column 5"),
        ([B, sparse.csc_array(changed(0.5))], "fractional count in view 1: 0.5 at row 3, column 5"),
        ([changed(np.nan), B], "NaN in view 0"),
        ([sparse.coo_array(changed(np.inf)), B], "not finite"),
        ([changed(1e30), B], "At most 20,000,000 words"),
        ([changed(0, 7), B], "empty documents in view 0: 1 of 20, the first at row 7"),
        ([A, ["a cat"] * 19 + [" "]], "empty documents in view 1"),
        ({"a": A, "b": B[1:]}, "different numbers of documents: a has 20, b has 19"),
        ([A[:1], B[:1]], "at least 2 documents"),
        ([A], "needs two views"),
        (A, "list or a dict"),
        ([A] * 7, "up to 6 views"),
        ([A, None], "not a NoneType"),
        ([A, np.arange(20)], "one axis"),
        ([A, A[None]], "shape"),
        ([A, [f"word{n}" for n in range(20)]], "No word occurs in more than one"),
        ([A, dl.Representation("units", B, view="neurons")], "are units"),
        ([A, EARLY], "different documents"),
        ([EARLY, replace(LATE, texts=LATE.texts[::-1])], "different texts"),
    ],
)
def test_bad_views_are_refused_with_the_cause(views, cause):
    with pytest.raises(dl.InputError, match=cause):
        dl.fit_topics(views, **TINY)


@pytest.mark.parametrize(
    "options",
    [{"shared": 0}, {"folds": 1}, {"warmup": 4}, {"text_view": True}, {"label_view": True}, {"k": 2}],
)
def test_bad_settings_are_named(options):
    with pytest.raises(dl.InputError, match=next(iter(options))):
        dl.fit_topics([A, B], **TINY | options)


def test_editors_show_every_setting():
    (typed,) = get_args(get_type_hints(dl.fit_topics)["options"])
    assert set(typed.__annotations__) == set(TopicOptions.model_fields)


def test_counts_may_be_dense_sparse_or_a_table_and_are_matched_by_id():
    expected, names = dl.fit_topics([A, B], **TINY), [f"w{n}" for n in range(A.shape[1])]
    table, ids = pd.DataFrame(A, columns=names), np.array([f"d{n}" for n in range(20)])
    backwards = (
        dl.Representation("a", A, column_names=names, ids=ids),
        dl.Representation("b", B[::-1], ids=ids[::-1]),
    )
    for views in ([table, sparse.coo_matrix(B)], [table, B.tolist()], backwards):
        fit = dl.fit_topics(views, **TINY)
        np.testing.assert_array_equal(fit.trace["log_joint"], expected.trace["log_joint"])
        assert fit.words[0] == names


@pytest.mark.parametrize("view", [np.ones((20, 1)), np.ones((20, 3))])
def test_a_view_that_says_nothing_shares_nothing(view):
    assert not any(each.shares for each in dl.fit_topics([A, view], **ENOUGH).report.views)


def test_the_words_of_a_layer_are_its_components_named_by_their_tokens():
    late = dl.fit(
        some_rows(LATE, LATE.source_rows != 9), chains=1, sweeps=20, folds=0, describe=False, points=100
    )
    fit = dl.fit_topics({"early": EARLY, "late": late}, **ENOUGH, text_view=True, label_view=True)
    views = fit.report.views
    assert [view.kind for view in views] == ["components", "components", "text", "labels"]
    assert all(view.shares for view in views)
    assert (fit.report.documents, views[0].words, views[3].words) == (59, 59 * 12, 59)
    assert "Left out 1 documents" in " ".join(fit.notices)
    assert 9 not in fit.tables()["documents"]["source_row"].tolist()
    [pets] = [topic for topic in fit.report.shared if topic.views[3].words == ["pets"]]
    for each in pets.views[:3]:
        assert {word.split()[-1] for word in each.words[:2]} == {"cat", "dog"}
    typical = pets.typical[0]
    assert (typical.shown, typical.source_row) == (EARLY.texts[typical.row], EARLY.source_rows[typical.row])
    assert EARLY.labels[typical.row] == "pets"


def test_a_lone_view_is_compared_with_its_texts_or_else_its_labels():
    labelled = dl.Representation("a", A, np.arange(20) % 2)
    for view, kind in ((labelled, "labels"), (replace(labelled, texts=["a cat", "a dog"] * 10), "text")):
        assert [each.kind for each in dl.fit_topics([view], **TINY).report.views] == ["counts", kind]


def test_a_mixture_of_whole_examples_is_no_view():
    with pytest.raises(dl.InputError, match="not known to be tokens"):
        dl.fit_topics([dl.fit(A[:, :9], chains=1, sweeps=2, folds=0, describe=False, points=100), B])


def test_resuming_after_every_step_gives_the_same_bytes():
    layer, options = some_rows(EARLY, slice(240)), TINY | {"sweeps": 27, "warmup": 20}
    inputs, files, checkpoint = (
        [
            _as_input("early", layer),
            _as_input("b", named := dl.Representation("b", B, source_rows=np.arange(5, 25))),
        ],
        {},
        None,
    )
    while (
        step := (work := TopicWork(Task(inputs, options, files, checkpoint))).advance(0, 1)
    ).result is None:
        store_files(step, files)
        checkpoint = work.checkpoint()
    assert list(files) == ["corpus"]
    assert step.result.to_bytes() == dl.fit_topics([layer, named], **options).to_bytes()


def test_threads_change_nothing_and_a_seed_does():
    views = planted(0, 200).views
    runs = [dl.fit_topics(views, **TINY, **more) for more in ({"threads": 1}, {"threads": 2}, {"seed": 1})]
    assert runs[0].to_bytes() == runs[1].to_bytes()
    assert runs[0].shared_fraction[0] != runs[2].shared_fraction[0]


def test_views_whose_labels_show_another_order_are_refused():
    counts, labels = np.ones((12, 3)), np.arange(12) % 3
    views = [dl.Representation("a", counts, labels), dl.Representation("b", counts, labels[::-1])]
    with pytest.raises(dl.InputError, match="labels of a and b show that their documents are in different"):
        dl.fit_topics(views)
