"""Controls that users upload: how they are marked, drawn and compared."""

import io

import numpy as np
import pytest

import dirichlens as dl
from dirichlens.figures.style import NEUTRAL
from tests.support.inline import drain
from tests.support.seed import blobs

BRIEF = {"chains": 1, "sweeps": 8, "points": 100, "folds": 2, "describe": False}
X, _ = blobs()
NOISY = [X + spread * np.random.default_rng(0).normal(size=X.shape) for spread in (0.5, 3)]


@pytest.fixture
def upload(api):
    experiment = api.post("/api/v1/experiments", json={"name": "layers"}).json()["id"]

    def upload(*layers, **fields):
        np.savez(file := io.BytesIO(), **{f"layer{place}": each for place, each in enumerate(layers, 1)})
        files, fields = {"file": ("a.npz", file.getvalue())}, fields | {"experiment_id": experiment}
        return api.post("/api/v1/representations", files=files, data=fields)

    upload.experiment = experiment
    return upload


def lines(figure):
    return {trace["name"]: trace for trace in figure["data"] if trace.get("showlegend")}


def test_controls_are_quiet_lines_and_the_input_meets_every_layer(api, store, upload):
    upload(X, NOISY[0], condition="zebra")
    upload(NOISY[1], NOISY[1], control="untrained")
    upload(NOISY[1], control="input", position=7)
    api.post(f"/api/v1/experiments/{upload.experiment}/analyses", json=BRIEF).raise_for_status()
    drain(store)
    points = api.get(f"/api/v1/experiments/{upload.experiment}/curves").json()["points"]
    assert [point["control"] for point in points] == [None, None, "input", "untrained", "untrained"]
    first, second, raw, twin, _ = (point["measures"]["coarse_entropy"]["mean"] for point in points)

    def plot(name):
        return api.get(f"/ui/experiments/{upload.experiment}/{name}").json()

    drawn = plot("curve")
    found = lines(drawn)
    assert (found["raw input"]["x"], found["raw input"]["y"]) == ([1, 2], [raw, raw])
    assert drawn["layout"]["xaxis"]["ticktext"] == ["layer1", "layer2"]
    assert [name for name, line in found.items() if line["line"]["color"] != NEUTRAL] == ["zebra"]
    assert plot("difference")["data"][-1]["name"] == "zebra minus untrained"
    assert plot("difference?a=zebra&b=raw input")["data"][-1]["y"] == pytest.approx(
        [first - raw, second - raw]
    )
    assert plot("difference?a=raw input&b=zebra")["data"][-1]["y"] == pytest.approx(
        [raw - first, raw - second]
    )

    fits = [dl.fit(values, **BRIEF) for values in (X, *NOISY)]
    controls = {"untrained": [fits[2]] * 2, "raw input": fits[2]}
    own = lines(dl.figures.curve_figure({"zebra": fits[:2]}, controls=controls).to_plotly_json())
    assert {name: line["y"] for name, line in own.items()} == {
        name: line["y"] for name, line in found.items()
    }
    assert dl.figures.difference_figure(fits[:2], fits[2]).data[-1].y == pytest.approx(
        [first - twin, second - twin]
    )


def test_a_curve_is_a_control_as_a_whole_or_not_at_all(api, upload):
    def marks():
        listed = api.get("/api/v1/representations", params={"experiment_id": upload.experiment})
        return [(each["condition"], each["control"]) for each in listed.json()["items"]]

    def change(representation, **changes):
        api.patch(f"/api/v1/representations/{representation['id']}", json=changes).raise_for_status()

    first, _ = upload(X, X, condition="a").json()["representations"]
    assert "a condition of its own" in upload(X, condition="a", control="untrained").text
    change(first, control="control")
    upload(X, condition="a")
    [other] = upload(X, condition="b").json()["representations"]
    assert marks() == [("b", None), *[("a", "control")] * 3]
    change(first, condition="b")
    assert marks() == [*[("b", None)] * 2, *[("a", "control")] * 2]
    change(other, condition="a", control=None)
    assert marks() == [*[("a", None)] * 3, ("b", None)]
