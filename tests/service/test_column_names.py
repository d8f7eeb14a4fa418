"""New rows are matched to the fitted columns by name, in the library, the API and the client."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dirichlens as dl
from dirichlens import loading
from tests.support.inline import drain
from tests.support.seed import blobs

API = "/api/v1"
SHORT = {"chains": 1, "sweeps": 12, "points": 100, "folds": 0, "describe": False}
X, LABELS = blobs(90, 4)
NAMES, ORDER = ["a", "b", "c", "d"], [2, 0, 3, 1]
FRAME = pd.DataFrame(X, columns=NAMES)
MOVED = FRAME.iloc[:, ORDER]
LAYER = dl.Representation("moved", X[:, ORDER], column_names=tuple(MOVED))


@pytest.mark.parametrize("dims", [None, 2])
def test_every_mixture_matches_columns_by_name_even_after_saving(dims):
    whole = dl.fit(dl.Representation("layer", X, column_names=tuple(NAMES)), dims=dims, **SHORT).extend(1)
    classes = dl.fit_classes(FRAME, LABELS, dims=dims, **SHORT)
    for saved in (whole, classes, classes.fits["0"]):
        fit = loading.from_bytes(saved.to_bytes())
        for method in (fit.transform, fit.predict, fit.novelty, fit.score_samples):
            for rows in (MOVED, LAYER):
                assert_array_equal(method(rows), method(FRAME))
            assert_array_equal(method(MOVED.iloc[3]), method(FRAME.iloc[[3]]))
            with pytest.raises(dl.InputError, match=r"lack the fitted column 'd'.* without names"):
                method(FRAME.rename(columns={"d": "e"}))
    for unnamed in (X, pd.DataFrame(X)):
        assert_allclose(whole.transform(unnamed), whole.transform(FRAME))


def test_numbered_and_repeated_names_and_a_predictive():
    numbered = dl.predictive(pd.DataFrame(X), LABELS)
    assert_allclose(numbered.logpdf(pd.DataFrame(X)[ORDER]), numbered.logpdf(X))
    twice = FRAME.rename(columns={"d": "a"})
    repeated = dl.predictive(twice, LABELS)
    assert_allclose(repeated.logpdf(twice), numbered.logpdf(X))
    with pytest.raises(dl.InputError, match="share a name"):
        repeated.logpdf(twice.iloc[:, ORDER])


def test_a_topic_model_matches_words_by_name():
    counts = (FRAME.abs() + 1).round()
    fit = dl.fit_topics([counts, counts**2], shared=2, private=1, chains=1, sweeps=8, folds=2)
    assert_allclose(fit.predict(1, {0: counts.iloc[:, ORDER]}), fit.predict(1, {0: counts.to_numpy()}))


def test_the_api_matches_sent_and_stored_rows_by_name(api, store):
    def upload(name, content, **fields):
        response = api.post(f"{API}/representations", files={"file": (name, content)}, data=fields)
        return response.raise_for_status().json()["representations"][0]["id"]

    fitted, moved, other = (
        upload("table.csv", each.to_csv(index=False)) for each in (FRAME, MOVED, FRAME.add_prefix("x"))
    )
    np.save(array := io.BytesIO(), X[:, ORDER])
    named = upload("array.npy", array.getvalue(), column_names=json.dumps(list(MOVED)))
    started = api.post(f"{API}/analyses", json={"representation_id": fitted, **SHORT}).json()
    drain(store)
    path = f"{API}/analyses/{started['id']}"

    expected = api.get(f"{path}/predictions/{fitted}").json()["items"]
    for each in (moved, named):
        found = api.get(f"{path}/predictions/{each}").json()["items"]
        assert [(it["row"], it["predicted"]) for it in found] == [
            (it["row"], it["predicted"]) for it in expected
        ]
    refused = api.get(f"{path}/predictions/{other}")
    assert (refused.status_code, "column 'a'" in refused.text) == (422, True)
    for route in ("scores", "predictions"):
        sent = api.post(f"{path}/{route}", json={"rows": X[:, ORDER].tolist(), "columns": list(MOVED)})
        assert sent.raise_for_status().json() == api.post(f"{path}/{route}", json={"rows": X.tolist()}).json()
    exported = loading.from_bytes(api.get(f"{path}/export/fit.npz").content)
    assert_allclose(exported.transform(MOVED), exported.transform(X))


def test_the_client_carries_the_names(server):
    client = dl.Client(server.url)
    (layer,) = client.upload(LAYER)
    assert client.download(layer).column_names == LAYER.column_names
    analysis = client.submit(layer, **SHORT).wait()
    assert_allclose(analysis.novelty(FRAME), analysis.novelty(LAYER.values))
