"""What changed between two networks, on layers whose changes were planted."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ortho_group

import dirichlens as dl
from dirichlens.changed_layers import shared_names
from dirichlens.measures.sketch import MOST_SKETCHED, Sketch
from dirichlens.origins import Origins

BRIEF = {"chains": 1, "sweeps": 12, "points": 100, "folds": 2, "dims": 4, "threads": 1}
ROWS, MOVED = 120, [3, 50, 77]
LABELS = np.arange(ROWS) % 3


def noise(seed, rows=ROWS, columns=12):
    return np.random.default_rng(seed).normal(size=(rows, columns))


X = noise(0) + 12 * np.eye(12)[LABELS]


def fit(values, **settings):
    return dl.fit(values, **{"labels": LABELS} | BRIEF | settings)


def cka(first, second):
    """Song et al.'s estimator, as they write it."""
    n = len(first)
    K, L = (it @ it.T * (1 - np.eye(n)) for it in (first - first.mean(axis=0), second - second.mean(axis=0)))

    def hsic(a, b):
        return (a * b).sum() + a.sum() * b.sum() / (n - 1) / (n - 2) - 2 / (n - 2) * a.sum(0) @ b.sum(0)

    return hsic(K, L) / np.sqrt(hsic(K, K) * hsic(L, L))


@pytest.fixture(scope="module")
def base():
    return fit(X)


@pytest.fixture(scope="module")
def found(base, tmp_path_factory):
    moved = X.copy()
    moved[MOVED] = noise(1)[MOVED] + 12 * np.eye(12)[(LABELS[MOVED] + 1) % 3]
    after = {
        "untouched": fit(7 * (X + noise(2) / 100) @ ortho_group.rvs(12, random_state=0) + 3, seed=1),
        "moved": fit(moved),
        # The same values in other rows: every score is as it was.
        "rewritten": fit(X[np.random.default_rng(3).permutation(ROWS)]),
        "head": base,
    }
    base.save(path := tmp_path_factory.mktemp("fit") / "fit.npz")
    return dl.changes(dict.fromkeys(["untouched", "moved", "rewritten"], dl.load(path)), after)


def test_a_rewritten_layer_is_flagged_though_its_score_stays_and_an_untouched_one_is_not(found):
    table = found.tables()["changes"].set_index("layer")
    assert table["status"].to_dict() == {
        "untouched": "unchanged",
        "moved": "changed",
        "rewritten": "rewritten",
    }
    assert table["probe_real"].tolist() == [False, False, True]
    assert table.loc["rewritten", "probe_difference"] < -0.5
    assert not table["coarse_real"].any()
    assert found.notices == ["Layers that only one of the two has are left out: head."]
    said = " ".join(found.findings)
    assert 'In layer "untouched", the representation is practically unchanged (CKA 1.000' in said
    assert 'In layer "rewritten", the representation was rewritten (CKA 0.0' in said
    assert 'accuracy fell in layer "rewritten" (from 100% to' in said
    assert "any change in the coarse score is small or could be chance" in said
    assert dl.figures.changes_figure(found).data[0].y == tuple(table["cka"])


def test_the_examples_that_were_moved_are_those_that_regrouped(found):
    rows = found.tables()["regrouped"].groupby("layer")["row"].agg(sorted)
    assert "untouched" not in rows
    assert rows["moved"] == MOVED


def test_rows_that_only_the_samplers_luck_seated_elsewhere_did_not_regroup(base):
    reseated = replace(base, _summary=base._summary._replace(labels=np.arange(ROWS, dtype=np.int32) // 40))
    assert dl.changes(base, reseated).layers[0].regrouped == 0


@pytest.mark.parametrize("columns", [60, 400])
def test_cka_sees_what_the_reduction_threw_away(columns):
    kept = 1.2 * np.sqrt(columns / 60) * X[:, :4] / 2
    before, after = (np.c_[kept, 1.5 * noise(seed, columns=columns)] for seed in (4, 5))
    fits = [fit(each, dims=2, folds=0, describe=False, scale="none") for each in (before, after)]
    assert dl.flow(fits).cka[0, 1] > dl.changes(*fits).layers[0].cka
    assert dl.changes(fits[0].extend(1), fits[1]).layers[0].cka == pytest.approx(cka(before, after), abs=1e-3)


def test_a_huge_unit_that_stayed_does_not_hide_a_rewritten_layer():
    huge = 1e4 * noise(6, columns=1)
    before, same, other = (
        fit(np.c_[huge, it], folds=0, describe=False) for it in (X, X + noise(7) / 100, noise(8))
    )
    unchanged, rewritten = dl.changes([before, before], [same, other]).layers
    assert rewritten.cka > 0.999
    assert (unchanged.status, rewritten.status) == ("unchanged", "rewritten")


def test_many_rows_are_sketched_in_bounded_size_and_alike_in_any_order():
    rows = 6000
    before = noise(9, rows, 30)
    after, order, every = (
        before + noise(10, rows, 30) / 2,
        np.random.default_rng(0).permutation(rows),
        np.arange(rows),
    )
    ids = np.array([f"k{row}" for row in every])
    first = Sketch.of(before, every, Origins.checked(rows, ids=ids))
    assert len(first.to_bytes()) < 3 * MOST_SKETCHED * 30
    assert len(np.intersect1d(first.rows, Sketch.of(after, every, None).rows)) >= MOST_SKETCHED / 2
    second = Sketch.of(after[order], every, Origins.checked(rows, ids=ids[order]))
    shared, _, places = np.intersect1d(first.rows, order[second.rows], return_indices=True)
    assert len(shared) >= MOST_SKETCHED / 2
    assert first.likeness(shared, second, second.rows[places]).cka == pytest.approx(0.8, abs=0.03)


def test_rows_are_matched_as_in_a_flow(base):
    order, ids = np.random.default_rng(0).permutation(ROWS), np.array([f"k{row}" for row in range(ROWS)])
    named = [
        dl.fit(dl.Representation("layer", X[rows], labels=LABELS[rows], ids=ids[rows]), **BRIEF)
        for rows in (np.arange(ROWS), order[:90])
    ]
    [layer] = dl.changes(*named).layers
    assert (layer.status, layer.rows) == ("unchanged", 90)
    assert "rows" in layer.coarse.obstacle
    assert "different examples" in layer.probe.obstacle
    with pytest.raises(dl.InputError, match="different orders"):
        dl.changes(base, fit(X[order], labels=LABELS[order], folds=0))


def test_a_fit_without_its_whole_width_gets_no_cka_and_says_so(base):
    found = dl.changes(base, dl.Fit.from_bytes(replace(base, _sketch=None).to_bytes()))
    assert found.tables()["changes"][["cka", "status"]].fillna(-1).to_numpy().tolist() == [[-1, "unknown"]]
    assert "Analyse those rows again" in found.notices[0]
    assert "unchanged" not in " ".join(found.findings)


def test_layers_are_matched_by_name_and_bad_input_is_refused(base):
    assert shared_names(["embeddings", "layer.0"], ["bert.embeddings", "bert.layer.0", "head"]) == {
        "embeddings": "bert.embeddings",
        "layer.0": "bert.layer.0",
    }
    assert shared_names(["a.0", "b.0"], ["a.0", "c.0"]) == {"a.0": "a.0"}
    for before, after, cause in (
        ({"a": base}, {"b": base}, "share no layer's name"),
        ([base], [base, base], "1 and 2 fits"),
        ({"a": X}, {"a": base}, "results of dirichlens.fit"),
        ({}, {}, "results of dirichlens.fit"),
    ):
        with pytest.raises(dl.InputError, match=cause):
            dl.changes(before, after)
