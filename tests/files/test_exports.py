"""Tables, scores and samples through the API."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from dirichlens.exports.files import to_csv


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers():
    texts = ["=1+1", "+1", "-2", "@SUM(A1)", "\t=1", " =1", "\uff1d1"]
    content = to_csv(pd.DataFrame({"=name": [*texts, 'a, "b"\nc', "é", None], "value": -1.5}))
    assert content.startswith(b"\xef\xbb\xbf")
    rows = rows_of(content)
    assert [row["'=name"] for row in rows] == [*(f"'{text}" for text in texts), 'a, "b"\nc', "é", ""]
    assert {row["value"] for row in rows} == {"-1.5"}


@pytest.mark.parametrize("name", ["trace", "assignments", "curves"])
def test_csv_holds_exactly_what_parquet_does(finished, tmp_path, name):
    handle = finished if name == "curves" else finished.analyses()[0]
    exact = handle.table(name)
    from_csv = pd.read_csv(
        handle.export(f"{name}.csv", tmp_path),
        dtype=dict.fromkeys(exact.select_dtypes(str), str),
    )
    assert list(from_csv) == list(exact)
    for column in exact:
        expected = exact[column].map(
            lambda cell: f"'{cell}" if str(cell)[0] in "=-@" and isinstance(cell, str) else cell
        )
        assert from_csv[column].dropna().to_dict() == expected.dropna().to_dict()


def test_the_trace_marks_its_warm_up(finished):
    trace = finished.analyses()[0].table("trace")
    assert trace.groupby("chain")["warmup"].sum().tolist() == [10, 10]


def test_downloads_have_safe_names(server, finished):
    response = server.client.get(f"/api/v1/experiments/{finished.id}/export/curves.csv")
    assert response.headers["Content-Disposition"] == 'attachment; filename="run-1-curves.csv"'


def test_an_empty_experiment_exports_its_header(client):
    assert "verdict" in client.create_experiment("nothing yet").curves()


@pytest.mark.parametrize(
    ("action", "body", "message"),
    [
        ("scores", {"rows": [[1, 2]]}, "2 columns, but the data had 3"),
        ("scores", {"rows": [[1, 2, 3], [1]]}, "differ in length"),
        ("scores", {"rows": [[1, 2, None]]}, "rows.0.2"),
        ("scores", {"rows": []}, "rows"),
        ("samples", {"count": 0}, "count"),
    ],
)
def test_bad_requests_to_score_or_sample(server, finished, action, body, message):
    response = server.client.post(f"/api/v1/analyses/{finished.analyses()[0].id}/{action}", json=body)
    assert (response.status_code, message in response.json()["detail"]) == (422, True), response.text


def test_samples_score_as_well_as_the_data(finished, layers):
    analysis, X = finished.analyses()[0], layers["stem"]
    data, draws, shuffled = (
        np.median(analysis.score_samples(rows))
        for rows in (X, analysis.sample(500), np.random.default_rng(0).permuted(X, axis=0))
    )
    assert abs(draws - data) < 1.5 < data - shuffled


def test_an_unknown_export_lists_the_known_ones(server, finished):
    response = server.client.get(f"/api/v1/analyses/{finished.analyses()[0].id}/export/trace.xlsx")
    assert (response.status_code, "trace.parquet" in response.json()["detail"]) == (404, True)
