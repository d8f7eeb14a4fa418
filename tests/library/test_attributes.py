"""What clusters follow, and scores with attributes taken out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import dirichlens as dl
from dirichlens.figures import flow_figure, map_figure, restaurant_figure
from dirichlens.fitting.dealing import deal
from dirichlens.fitting.following import follows
from dirichlens.fitting.without import for_fold
from dirichlens.fitting.work import MixtureWork
from dirichlens.origins import Origins
from dirichlens.preparation.preparing import prepare_for
from dirichlens.quantities import measures_in, quantity
from dirichlens.readers.representation import as_input
from dirichlens.steps import Task, store_files

QUICK = {"preset": "quick", "describe": False}
ROWS = 480
_rng = np.random.default_rng(0)
NOISE = _rng.normal(size=(ROWS, 8))
CLASSES = _rng.integers(4, size=ROWS)
CLUSTERS = NOISE + 8 * np.eye(8)[CLASSES]
LENGTHS = _rng.choice([2, 5, 12, 40], ROWS)
SOURCES = _rng.integers(120, size=ROWS).astype(str)
BY_LENGTH = NOISE / np.sqrt(LENGTHS)[:, None] + np.log(LENGTHS)[:, None] * np.linspace(-1, 1, 8)


def score(X, **more):
    return dl.fit(X, **QUICK, **more).held_out_entropy.mean


@pytest.fixture(scope="module")
def by_length():
    return dl.fit(BY_LENGTH, labels=CLASSES, attributes={"length": LENGTHS, "mean": SOURCES}, **QUICK)


def test_a_fit_says_what_its_clusters_follow_and_what_is_left_without_length(by_length):
    assert by_length.follows["length"].mean > 0.6
    assert by_length.follows["label"].mean < 0.03
    assert by_length.follows["mean"].mean < 0.03
    assert by_length.held_out_entropy.mean > 4
    assert by_length.report.held_out_entropy_without_length.mean < 0.1
    assert by_length.report.coarse_entropy_without_length.mean < 0.1


def test_the_measures_survive_saving_and_extending(by_length):
    measures = by_length.report.measures
    assert measures["follows:length"] == by_length.follows["length"]
    assert measures_in(by_length.report.model_dump(mode="json")).keys() == measures.keys()
    assert quantity("follows:my_Length").label == "Follows my_Length"
    longer = dl.Fit.from_bytes(by_length.to_bytes()).extend(2)
    assert longer.follows["length"].mean > 0.6
    assert longer.report.coarse_entropy_without_length == by_length.report.coarse_entropy_without_length


def test_following_is_the_adjusted_mutual_information():
    rng = np.random.default_rng(1)
    blurred = np.where(rng.random(ROWS) < 0.3, rng.integers(9, size=ROWS), CLASSES)
    columns = {"blurred": blurred, "id": np.arange(ROWS).astype(str), "same": np.ones(ROWS)}
    found = follows([CLASSES], columns, [np.arange(ROWS)])
    assert found["blurred"].mean == pytest.approx(adjusted_mutual_info_score(CLASSES, blurred), abs=0.005)
    assert found["id"].mean == 0
    assert "same" not in found


def test_clusters_of_texts_do_not_follow_whatever_is_said_of_the_texts():
    rng = np.random.default_rng(2)
    text, position = np.repeat(np.arange(40), 12), np.tile(np.arange(12), 40)
    unrelated = {str(each): rng.integers(6, size=40)[text] for each in range(10)}
    assert adjusted_mutual_info_score(text // 2, unrelated["0"]) > 0.35
    assert np.mean([each.mean for each in follows([text // 2], unrelated, [text]).values()]) < 0.05
    assert follows([text % 3], {"topic": text % 3}, [text])["topic"].mean == 1
    assert follows([position], {"position": position}, [text])["position"].mean == 1
    assert follows([text], {"text": text.astype(str)}, [text])["text"].mean == 1


def test_taking_out_a_many_valued_attribute_makes_no_structure():
    shifted = NOISE + 3 * np.random.default_rng(3).normal(size=(120, 8))[SOURCES.astype(int)]
    for X in (NOISE, shifted):
        assert score(X, attributes={"source": SOURCES}, without=["source"]) < 0.08


def test_clusters_outlast_attributes_that_have_nothing_to_do_with_them():
    attributes, plain = {"size": LENGTHS, "source": SOURCES}, score(CLUSTERS)
    assert score(CLUSTERS, attributes=attributes, without=["source"]) == pytest.approx(plain, rel=0.05)
    spoilt = CLUSTERS / np.sqrt(LENGTHS)[:, None] + LENGTHS[:, None]
    assert score(spoilt, attributes=attributes, without=list(attributes)) == pytest.approx(plain, rel=0.1)


def test_a_fold_learns_nothing_from_the_rows_that_it_scores():
    options = dl.FitOptions(without=["size"])
    prepared = prepare_for(BY_LENGTH, options, origins=Origins.checked(ROWS, {"size": LENGTHS}))
    split = deal(prepared, options)
    scored, before = split.folds == 0, for_fold(prepared, split, 0).values
    prepared.unadjusted[scored] += 100
    after = for_fold(prepared, split, 0).values
    assert np.array_equal(after[~scored], before[~scored])
    assert np.abs(after - before)[scored].min() > 10


def test_a_fit_without_an_attribute_refuses_new_rows_and_compares_with_no_plain_one(by_length):
    fit = dl.fit(BY_LENGTH, attributes={"length": LENGTHS}, without="length", **QUICK)
    assert fit.held_out_entropy == by_length.report.held_out_entropy_without_length
    assert not dl.compare(fit, by_length).comparable
    for method in (fit.predict, fit.transform, fit.novelty, fit.score_samples):
        with pytest.raises(dl.InputError, match="without 'length'"):
            method(BY_LENGTH)


def test_attributes_are_stored_and_follow_their_rows():
    table = pd.DataFrame(
        {
            "count": [3, 1, 2],
            "gaps": pd.array([1, None, 2], "Int64"),
            "code": pd.Categorical([7, 7, None]),
            "<b>": ["é", None, "=1"],
            "flag": [True, False, True],
        }
    )
    kept = Origins.from_bytes(Origins.checked(3, table).to_bytes()).take(np.array([2, 1])).attributes
    np.testing.assert_array_equal(kept.pop("gaps"), [2, np.nan])
    expected = {"count": [2, 1], "code": ["", "7"], "<b>": ["=1", ""], "flag": ["True", "False"]}
    assert {name: column.tolist() for name, column in kept.items()} == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"attributes": LENGTHS}, "dictionary"),
        ({"attributes": {"a": LENGTHS[1:]}}, "each of the 480 rows"),
        ({"attributes": {"a": [[1, 2], [3]] * 240}}, "other things"),
        ({"attributes": {"a\n": LENGTHS}}, "printable"),
        ({"attributes": {"a": ["x" * 201] * ROWS}}, "limit is 200"),
        ({"attributes": {str(each): LENGTHS for each in range(101)}}, "limit is 100"),
        ({"attributes": {"label": LENGTHS}, "labels": CLASSES}, "another name"),
        ({"attributes": {"length": LENGTHS}, "without": ["lenght"]}, "They have 'length'"),
        ({"attributes": {"id": np.arange(ROWS).astype(str)}, "without": ["id"]}, "cannot be taken out"),
    ],
)
def test_bad_attributes_are_refused_by_name(given, message):
    with pytest.raises(dl.InputError, match=message):
        dl.fit(NOISE, **given)


def test_work_that_is_resumed_after_every_step_gives_the_plain_score_first_and_the_same_result(by_length):
    given, files, checkpoint, summaries = as_input(BY_LENGTH, None, {"length": LENGTHS}), {}, None, []
    while True:
        work = MixtureWork(Task([given], QUICK, files, checkpoint))
        store_files(step := work.advance(0.05, 1), files)
        if step.result:
            break
        checkpoint = work.checkpoint()
        summaries.append(work.summary())
    last = next(each for each in summaries if each.get("held_out_entropy_without_length"))
    assert (last, last["sweeps"]) == (summaries[-1], step.result.report.sweeps)
    assert dl.compare(step.result, by_length, measure="coarse_entropy_without_length").mean == 0


def test_figures_take_their_colours_from_any_attribute(by_length):
    flow = dl.flow([by_length, by_length])
    for draw, of in ((restaurant_figure, by_length), (map_figure, by_length), (flow_figure, flow)):
        names = [
            trace.name
            for trace in draw(of, colour="length").data
            if getattr(trace, "showlegend", None) is not False
        ]
        assert [name for name in names if name] == ["2", "5", "12", "40"]
        with pytest.raises(dl.InputError, match="no attribute 'size'"):
            draw(of, colour="size")
    for trace in map_figure(by_length, colour="length").data[-4:]:
        assert set(LENGTHS[trace.meta["columns"]["row"]]) == {int(trace.name)}


def test_a_fit_goes_without_the_unasked_score_where_no_two_texts_have_one_length():
    X = np.random.default_rng(0).normal(size=(8, 3))
    fit = dl.fit(X, attributes={"length": np.arange(8) + 3}, preset="quick")
    assert fit.held_out_entropy is not None
    assert "held_out_entropy_without_length" not in fit.report.measures
