"""Attributes from files, and their way through a server."""

import anndata
import numpy as np
import pandas as pd
import pytest

import dirichlens as dl

_rng = np.random.default_rng(0)
X = _rng.normal(size=(60, 4))
VECTORS = pd.DataFrame(X).add_prefix("emb_")
ABOUT = pd.DataFrame(
    {
        "id": [f"k{row}" for row in range(60)],
        "label": np.arange(60) % 3,
        "site": np.array(["<b>north", "=south"])[np.arange(60) % 2],
        "n_tokens": _rng.integers(2, 90, 60),
        "speaker": np.arange(60) % 25,
        "note": [f"remark-{row}" for row in range(60)],
        "text": [f"the text of row {row}" for row in range(60)],
    }
)
EXPECTED = {"site": ABOUT.site, "length": ABOUT.n_tokens, "speaker": ABOUT.speaker.astype(str)}


def listed(attributes):
    return {name: column.tolist() for name, column in attributes.items()}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_tables_other_columns_are_attributes(tmp_path, suffix):
    table, path = ABOUT.join(VECTORS).assign(loss=np.abs(X[:, 0])), tmp_path / f"table.{suffix}"
    getattr(table.drop(columns="loss"), f"to_{suffix}")(path, index=False)
    [layer] = dl.read(path)
    assert listed(layer.attributes) == listed(EXPECTED)
    assert "Left out 'note': not data." in layer.notices
    assert not dl.read(path, attributes="none")[0].attributes
    with pytest.raises(dl.InputError, match="no column or array 'sight'"):
        dl.read(path, attributes="sight")

    getattr(table, f"to_{suffix}")(path, index=False)
    [layer] = dl.read(path, attributes="loss")
    np.testing.assert_allclose(layer.values, X)
    np.testing.assert_allclose(layer.attributes.pop("loss"), table.loss)
    assert not layer.attributes


@pytest.mark.parametrize("labels", [None, "none"])
def test_a_metadata_file_is_joined_by_id_and_loses_the_rows_that_are_dropped(tmp_path, labels):
    holed = np.where(np.arange(60)[:, None] == 7, np.nan, X)
    np.savez(tmp_path / "layer.npz", layer=holed, ids=ABOUT.id.to_numpy(str), loss=X[:, 0])
    ABOUT.sample(frac=1, random_state=0).to_csv(tmp_path / "about.csv", index=False)
    [layer] = dl.read(
        tmp_path / "layer.npz", labels_file=tmp_path / "about.csv", labels=labels, drop_bad_rows=True
    )
    expected = pd.DataFrame(EXPECTED).assign(loss=X[:, 0]).drop(7)
    assert listed(layer.attributes).items() >= listed(expected).items()
    assert (layer.labels is None) == (labels == "none")


@pd.option_context("future.infer_string", False)  # AnnData cannot write the strings of pandas 3.
def test_anndatas_categories_stay_categories(tmp_path):
    obs = pd.DataFrame(
        {
            "cell_type": pd.Categorical(ABOUT.site.tolist()),
            "res_2": pd.Categorical(EXPECTED["speaker"].tolist()),
            "mito": np.abs(X[:, 0]),
        }
    )
    anndata.AnnData(X, obs=obs.set_axis(ABOUT.id.tolist())).write_h5ad(tmp_path / "a.h5ad")
    assert listed(dl.read(tmp_path / "a.h5ad")[0].attributes) == listed(obs[["res_2", "mito"]])


def test_a_metadata_files_numbers_are_neither_ids_nor_texts(tmp_path):
    np.save(tmp_path / "layer.npy", X)
    ABOUT[["label", "n_tokens"]].assign(loss=X[:, 0]).to_csv(tmp_path / "metadata.csv", index=False)
    [layer] = dl.read(tmp_path)
    assert (layer.ids, layer.texts) == (None, None)
    assert listed(layer.attributes) == {"length": ABOUT.n_tokens.tolist(), "loss": X[:, 0].tolist()}


def test_pooled_tokens_know_their_lengths(tmp_path):
    lengths = np.arange(60) % 5 + 2
    mask = np.arange(6) < lengths[:, None]
    tokens = np.random.default_rng(1).normal(size=(60, 6, 4))
    np.savez(tmp_path / "tokens.npz", hidden=tokens, attention_mask=mask)
    assert listed(dl.read(tmp_path / "tokens.npz")[0].attributes) == {"length": lengths.tolist()}


def test_attributes_go_to_a_server_and_come_back(server):
    given = pd.DataFrame(EXPECTED | {"id": X[:, 0], "component": ABOUT.site})
    with dl.Client(server.url) as client:
        [stored] = client.upload(X, attributes=given)
        assert stored["details"]["attributes"] == list(given)
        assert listed(client.download(stored).attributes) == listed(given)
        with pytest.raises(dl.InputError, match="no attribute 'sight'"):
            client.submit(stored, without=["sight"])
        analysis = client.submit(stored, without=["site"], preset="quick", describe=False)
        fit = analysis.wait().fit()
    assert (fit.options.without, list(fit.follows)) == (("site",), list(given))
    assert fit.report.held_out_entropy_without_length.mean < 0.2
    table = fit.tables()["assignments"]
    assert table["component"].tolist() == fit.labels.tolist()
    assert table["attribute:component"].tolist() == ABOUT.site.tolist()
