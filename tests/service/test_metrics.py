"""Users' own metrics, on both databases, with pages and batches so short that every seam is crossed."""

import codecs
import io
import json
import sys
import zipfile

import pandas as pd
import pytest
from fastapi.testclient import TestClient

from dirichlens_backend.app import create_app
from dirichlens_store import experiments, metrics
from dirichlens_store.errors import NotFound

API = "/api/v1/experiments"
VALUES = [
    (name, condition, copy, step / 3, None if name == "acc" and copy == 0 else step / 7)
    for name in ("acc", "loss", "zeta é")
    for condition in ("", "=wide")
    for copy in (0, 2)
    for step in range(4)
]


@pytest.fixture
def api(either_store, monkeypatch):
    monkeypatch.setattr(metrics, "PAGE", 3)
    monkeypatch.setattr(metrics, "_WRITTEN_AT_ONCE", 5)
    with TestClient(create_app(either_store), base_url="http://127.0.0.1") as client:
        yield client


def logged(store, values):
    with store.write() as session:
        id = experiments.create(session, "run", axis="epoch").id
        metrics.record(session, id, values)
    return id


def listed(api, id, **query):
    return [tuple(each.values()) for each in api.get(f"{API}/{id}/metrics", params=query).json()["metrics"]]


def imported(api, archive, **members):
    with zipfile.ZipFile(io.BytesIO(archive)) as old, zipfile.ZipFile(content := io.BytesIO(), "w") as new:
        for name in old.namelist():
            change = members.get(name.partition(".")[0], lambda content: content)
            if (member := change(old.read(name))) is not None:
                new.writestr(name, member)
    return api.post(f"{API}/import", files={"file": content.getvalue()})


def test_every_value_comes_back_once_by_every_way(api, either_store):
    replaced = [(*each[:4], -1.0) for each in VALUES[::-1]]
    id = logged(either_store, [replaced[0], *replaced, *VALUES])
    empty = logged(either_store, [])
    assert listed(api, id) == VALUES
    assert listed(api, id, name="loss") == [each for each in VALUES if each[0] == "loss"]
    assert listed(api, empty) == []
    assert api.get(f"{API}/none/metrics").status_code == 404
    names = {each["id"]: each["metrics"] for each in api.get(API).json()["items"]}
    assert names == {id: ["acc", "loss", "zeta é"], empty: []}

    def export(id, file):
        return api.get(f"{API}/{id}/export/{file}").raise_for_status().content

    table = pd.DataFrame(VALUES, columns=["name", "condition", "copy", "position", "value"])
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(export(id, "metrics.parquet"))), table)
    csv = export(id, "metrics.csv")
    assert csv.startswith(codecs.BOM_UTF8)
    read = pd.read_csv(io.BytesIO(csv)).fillna({"condition": ""})
    pd.testing.assert_frame_equal(read, table.replace("=wide", "'=wide"))
    assert export(empty, "metrics.csv") == b"name,condition,copy,position,value\r\n"
    assert list(pd.read_parquet(io.BytesIO(export(empty, "metrics.parquet")))) == list(table)

    archive = export(id, "archive.zip")
    assert listed(api, imported(api, archive).json()["id"]) == VALUES
    inline = {"version": 2, "metrics": api.get(f"{API}/{id}/metrics").json()["metrics"]}
    older = imported(
        api, archive, manifest=lambda text: json.dumps(json.loads(text) | inline), metrics=lambda _: None
    )
    assert listed(api, older.json()["id"]) == VALUES


@pytest.mark.parametrize("either_store", ["sqlite"], indirect=True)
def test_an_archive_with_damaged_or_too_many_values_adds_nothing(api, either_store):
    archive = api.get(f"{API}/{logged(either_store, VALUES)}/export/archive.zip").content
    for cause, change in {
        "is missing": lambda _: None,
        "its metrics": lambda lines: lines[:-9],
        "one value": lambda lines: lines.replace(b'"values":[', b'"values":[1,'),
        "finite": lambda lines: lines.replace(b"null", b"NaN"),
    }.items():
        assert cause in imported(api, archive, metrics=change).json()["detail"]
    for values in (7, [{"name": "loss"}]):
        older = {"version": 2, "metrics": values}
        refusal = imported(
            api, archive, manifest=lambda text, older=older: json.dumps(json.loads(text) | older)
        )
        assert "its metrics" in refusal.json()["detail"]
    either_store.settings.max_rows = len(VALUES) - 1
    assert "DIRICHLENS_MAX_ROWS" in imported(api, archive).json()["detail"]
    assert api.get(API).json()["total"] == 1


def test_a_deletion_between_pages_is_not_taken_for_the_end(api, either_store):
    pages = metrics.pages(either_store, id := logged(either_store, VALUES))
    next(pages)
    api.delete(f"{API}/{id}").raise_for_status()
    with pytest.raises(NotFound):
        next(pages)


def plotted(api, id):
    return api.get(f"/ui/experiments/{id}/curve?metric=loss").raise_for_status().json()["data"][-1]


def test_the_mean_of_the_largest_numbers_is_plotted(api, either_store):
    id, largest = logged(either_store, []), sys.float_info.max
    for position, values in enumerate([[largest] * 3, [largest, -largest], [1.7e308, 1.5e308], [1, 2, 6]]):
        for copy, value in enumerate(values):
            body = {"position": position, "copy": copy, "values": {"loss": value}}
            assert api.post(f"{API}/{id}/metrics", json=body).json()["metrics"][0]["value"] == value
    assert plotted(api, id)["meta"]["y"] == pytest.approx([largest, 0, 1.6e308, 3])


def test_a_long_curve_is_thinned_and_keeps_its_spike(store):
    id = logged(store, [("loss", "", 0, step, 50 if step == 4321 else step % 7) for step in range(9000)])
    line = plotted(TestClient(create_app(store), base_url="http://127.0.0.1"), id)
    assert len(line["x"]) <= 2000
    assert (line["x"][0], line["x"][-1], line["y"][line["x"].index(4321)]) == (0, 8999, 50)
