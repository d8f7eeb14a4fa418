"""Rows keep who they are as they are read, and tokens can be rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dirichlens as dl

HIDDEN = np.random.default_rng(0).normal(size=(30, 6, 4)).astype(np.float32)
LENGTHS = 2 + np.arange(30) % 5
MASK = (np.arange(6) >= 6 - LENGTHS[:, None]).astype(int)
"""Padded on the left."""


@pytest.fixture
def tokens(tmp_path):
    texts = [f"text number {n}" for n in range(30)]
    np.savez(tmp_path / "it.npz", hidden=HIDDEN, attention_mask=MASK, labels=np.arange(30) % 3, texts=texts)
    return tmp_path / "it.npz"


def test_dropped_rows_renumber_nothing(tmp_path):
    table = pd.DataFrame(HIDDEN[:, 0], columns=list("abcd")).assign(id=[f"r{n}" for n in range(30)])
    table.loc[[3, 7], "b"] = np.nan
    table.to_csv(tmp_path / "it.csv", index=False)
    [layer] = dl.read(tmp_path / "it.csv", drop_bad_rows=True)
    assert_array_equal(layer.source_rows, np.delete(np.arange(30), [3, 7]))
    joined = dl.fit(layer, chains=1, sweeps=4, folds=0, points=100).tables()["assignments"]
    assert table["id"][joined["source_row"]].tolist() == joined["id"].tolist()


def test_each_real_token_is_a_row_that_knows_its_example(tokens):
    [layer] = dl.read(tokens, pool="tokens")
    assert_array_equal(layer.values, HIDDEN[MASK == 1])
    assert_array_equal(layer.source_rows, np.repeat(np.arange(30), LENGTHS))
    assert_array_equal(layer.position, np.concatenate([np.arange(length) for length in LENGTHS]))
    assert_array_equal(layer.labels, layer.source_rows % 3)
    assert layer.texts.tolist() == [f"text number {n}" for n in layer.source_rows]


def test_a_cap_draws_evenly_and_says_so(tmp_path):
    np.save(tmp_path / "it.npy", np.random.default_rng(0).normal(size=(200, 50, 2)))
    [layer] = dl.read(tmp_path / "it.npy", pool="tokens", max_token_rows=2000)
    assert "Kept a random 2,000 of 10,000 tokens" in layer.notices[-1]
    assert_array_equal(layer.values, np.load(tmp_path / "it.npy")[layer.source_rows, layer.position])
    for part in (layer.source_rows // 40, layer.position // 10):
        assert_allclose(np.bincount(part), 400, atol=60)


def test_a_feature_maps_patches_are_rows(tmp_path):
    maps = np.random.default_rng(0).normal(size=(5, 7, 3, 3))
    np.save(tmp_path / "it.npy", maps)
    [layer] = dl.read(tmp_path / "it.npy", pool="tokens", skip_first_token=True)
    assert_array_equal(layer.values, maps.transpose(0, 2, 3, 1).reshape(45, 7))


@pytest.mark.parametrize("pool", ["mean", "tokens"])
def test_a_first_token_that_outweighs_the_rest_is_named_and_can_be_left_out(tmp_path, tokens, pool):
    heavy = HIDDEN.copy()
    heavy[np.arange(30), 6 - LENGTHS] += 300
    np.savez(tmp_path / "heavy.npz", hidden=heavy, attention_mask=MASK)

    def warned(file, **options):
        return "skip_first_token" in " ".join(dl.read(file, pool=pool, **options)[0].notices)

    assert warned(tmp_path / "heavy.npz")
    assert not warned(tokens)
    assert not warned(tmp_path / "heavy.npz", skip_first_token=True)
    without, usual = (
        dl.read(file, pool=pool, skip_first_token=True)[0] for file in (tmp_path / "heavy.npz", tokens)
    )
    assert_array_equal(without.values, usual.values)
    assert len(without.values) == (30 if pool == "mean" else LENGTHS.sum() - 30)
