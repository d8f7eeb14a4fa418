"""What the restaurant's routes answer, against what the analysis stored."""

import base64
import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from dirichlens_store import mixture
from tests.restaurant.dining import GROUPS, NAMES, X, submit


@pytest.fixture(scope="module")
def analysis(server):
    id = submit(server.client, server.store, holdout=0.2)
    server.wait(id)
    # Extending spreads the seatings and draws over several records, however fast the worker is.
    server.client.post(f"/api/v1/analyses/{id}/extend", json={"sweeps": 60}).raise_for_status()
    server.wait(id)
    return id


@pytest.fixture
def ask(server, analysis):
    return lambda path, **query: server.client.get(f"/ui/analyses/{analysis}/restaurant/{path}", params=query)


@pytest.mark.parametrize("sweep", [0, 1, 30, 120, 121, 180, 9999])
def test_a_stretch_surrounds_its_sweep(server, analysis, ask, sweep):
    stored = [
        found["chains"][1] | {"sweep": found["sweep"] + 1}
        for found in mixture.seatings(server.store, analysis)
    ]
    answer = ask("seatings", chain=2, sweep=sweep).json()
    assert answer["stretch"] == stored[max(min(sweep, 180) - 25, 0) : sweep + 50]
    assert (answer["latest"], answer["warmup"], answer["labels"]) == (stored[-1], 60, list(NAMES))


def test_a_tables_rows_are_those_of_the_nearest_kept_draw(server, analysis, ask):
    fit = mixture.fit(server.store, analysis)
    tables, sweep = fit.partitions[1, 2], fit.draw_sweeps[2] + 1
    found = ask(f"tables/{tables[0]}", chain=2, sweep=sweep + 1).json()
    saved = pd.read_csv(io.BytesIO(ask(f"tables/{tables[0]}", chain=2, sweep=sweep + 1, whole=True).content))
    rows = fit.prepared.rows[tables == tables[0]]
    by_distance = rows[np.argsort(np.linalg.norm(X[rows] - X[rows].mean(axis=0), axis=1))]
    assert (found["sweep"], found["rows"]) == (sweep, by_distance.tolist())
    assert saved["row"].tolist() == by_distance.tolist()
    assert saved["label"].str.lstrip("'").tolist() == NAMES[GROUPS[by_distance]].tolist()


def test_examples_are_the_rows_own_images(ask):
    latest = ask("seatings").json()["latest"]
    largest = np.argmax(latest["sizes"])
    found = ask(f"tables/{latest['tables'][largest]}").json()
    assert (found["sweep"], found["size"]) == (180, latest["sizes"][largest])
    assert [example["row"] for example in found["typical"]] == found["rows"][:12]
    assert [example["row"] for example in found["doubtful"]] == found["rows"][:-7:-1]
    for example in found["typical"] + found["doubtful"]:
        image = Image.open(io.BytesIO(base64.b64decode(example["image"].split(",")[1])))
        assert (image.getpixel((0, 0)), example["label"]) == (example["row"], NAMES[example["row"] % 3])


def test_a_warm_up_sweep_gets_the_first_kept_rows_and_says_so(ask):
    [note] = ask("map", sweep=3).json()["layout"]["annotations"]
    assert note["text"] == "Chain 1, sweep 64"


def test_what_does_not_exist_is_said_plainly(server, ask):
    for table in (99_999, -1, 10**30):
        assert ask(f"tables/{table}").status_code == 204
        assert ask("map", table=table).status_code == ask("sizes", table=table).status_code == 200
    assert "no chain 3" in ask("seatings", chain=3).json()["detail"]
    assert ask("sizes", sweep=-1).status_code == 422
    assert server.client.get("/ui/analyses/nothing/restaurant/map").status_code == 404


def test_a_queued_analysis_has_nothing_to_show_yet(api, store):
    id = submit(api, store)
    for path in ("seatings", "tables/0", "map", "sizes", "coassignment"):
        assert api.get(f"/ui/analyses/{id}/restaurant/{path}").status_code == 204
