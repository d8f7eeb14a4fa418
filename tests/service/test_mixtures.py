"""A mixture through the API is the library's mixture."""

from unittest import mock

import numpy as np
import pytest

import dirichlens as dl
from dirichlens.fitting.work import MixtureWork
from dirichlens_worker.loaded_job import LoadedJob
from tests.support.inline import drain, runner
from tests.support.seed import add_representation, blobs

API = "/api/v1"
X, LABELS = blobs()


@pytest.fixture
def start(api, store):
    def start(values=X, **options):
        layer = add_representation(store, values, LABELS)
        response = api.post(f"{API}/analyses", json={"representation_id": layer.id, "points": 200, **options})
        assert (response.status_code, response.json()["state"]) == (202, "queued"), response.text
        return f"{API}/analyses/{response.json()['id']}"

    return start


def assert_same(api, path, fit):
    analysis, trace = api.get(path).json(), api.get(f"{path}/trace").json()
    assert analysis["state"] == "done", analysis["error"]
    for name in fit.trace:
        np.testing.assert_array_equal(np.array(trace[name], float), fit.trace[name])
    assert analysis["verdict"] == fit.verdict
    assert analysis["relative_entropy"]["mean"] == fit.relative_entropy.mean
    assert analysis["summary"].items() >= fit.report.model_dump(mode="json").items()


@pytest.mark.parametrize(
    "options",
    [
        {"chains": 2, "sweeps": 40, "seed": 3},
        {
            "sweeps": 30,
            "covariance": "diagonal",
            "alpha": 2.0,
            "prior": {"kappa": 0.1},
            "holdout": 0.2,
            "dims": 2,
        },
        {"preset": "paper", "sweeps": 30},
    ],
)
def test_the_result_is_the_librarys(api, store, start, options):
    path = start(**options)
    drain(store)
    fit = dl.fit(X, labels=LABELS, points=200, progress=False, **options)
    assert_same(api, path, fit)
    rows = api.get(f"{path}/assignments").json()
    assert rows["components"] == fit.labels.tolist()
    assert rows["certainty"] == fit.certainty.tolist()
    assert rows["labels"] == LABELS[rows["rows"]].tolist()
    assert api.get(f"{path}/assignments?offset=5&limit=2").json()["rows"] == rows["rows"][5:7]


def test_a_new_worker_for_every_sweep_changes_nothing(api, store, start, monkeypatch):
    store.settings.step_seconds = 1e-9
    path, advance, seen = start(chains=2, sweeps=16), LoadedJob.advance, []
    while (analysis := api.get(path).json())["state"] in ("queued", "running"):
        seen.append(analysis)
        worker = runner(store)
        monkeypatch.setattr(
            LoadedJob, "advance", lambda *given, to=worker: to.stopping.set() or advance(*given)
        )
        worker.work()
        if analysis["completed"] == 3:
            assert "running" in api.get(f"{path}/assignments").json()["detail"]
            assert api.post(f"{path}/pause").json()["state"] == "paused"
            api.post(f"{path}/resume")
    assert [each["completed"] for each in seen if each["stage"] != "scoring unseen rows"] == [0, *range(17)]
    assert seen[-2]["summary"]["final"] is False
    assert seen[-2]["relative_entropy"]["mean"] > 0
    assert_same(api, path, dl.fit(X, labels=LABELS, chains=2, sweeps=16, points=200, progress=False))
    assert [seating["sweep"] for seating in api.get(f"{path}/seatings").json()["seatings"]] == list(range(16))


def test_an_extended_analysis_equals_a_longer_one(api, store, start):
    path = start(chains=2, sweeps=30)
    drain(store)
    api.get(f"{path}/trace")
    extended = api.post(f"{path}/extend", json={"sweeps": 20})
    assert (extended.status_code, extended.json()["total"], extended.json()["progress"]) == (202, 50, 0.6)
    drain(store)
    assert_same(
        api, path, dl.fit(X, labels=LABELS, chains=2, sweeps=50, warmup=15, points=200, progress=False)
    )
    assert "MAX_SWEEPS" in api.post(f"{path}/extend", json={"sweeps": 10**6}).json()["detail"]


def sweep(api, store, path, until):
    """Let a worker make one sweep at a time, and stop it there."""
    worker, advance = runner(store), LoadedJob.advance

    def watched(loaded, seconds, threads):
        step, *state = advance(loaded, 0, threads)
        if step.completed == until:
            worker.stopping.set()
        return step, *state

    with mock.patch.object(LoadedJob, "advance", watched):
        worker.work()
    assert api.get(path).json()["completed"] == until


def test_a_cancelled_analysis_has_the_result_of_its_sweeps_and_is_extended_from_them(api, store, start):
    options = {"chains": 2, "warmup": 10, "points": 200, "folds": 0}
    path = start(sweeps=100, **options)
    sweep(api, store, path, until=25)
    cancelled = api.post(f"{path}/cancel").json()
    assert (cancelled["state"], cancelled["stage"]) == ("cancelled", "measuring")
    assert "No worker serves" in cancelled["waiting"]
    assert "once a worker has measured it" in api.get(f"{path}/assignments").json()["detail"]
    drain(store)
    fit, cancelled = dl.fit(X, labels=LABELS, sweeps=25, progress=False, **options), api.get(path).json()
    assert (cancelled["state"], cancelled["stage"], cancelled["waiting"]) == ("cancelled", "", None)
    assert cancelled["relative_entropy"]["mean"] == fit.relative_entropy.mean
    assert "ended at sweep 25 of 100." in cancelled["notices"][-1]
    assert api.get(f"{path}/assignments").json()["components"] == fit.labels.tolist()
    assert "fit.npz" in api.get(f"{path}/export").json()["files"]

    assert api.post(f"{path}/extend", json={"sweeps": 5}).json()["total"] == 30
    drain(store)
    assert_same(api, path, dl.fit(X, labels=LABELS, sweeps=30, progress=False, **options))


def test_a_cancelled_extension_is_never_without_a_result(api, store, start):
    path = start(chains=2, sweeps=20)
    drain(store)
    finished = api.get(f"{path}/export/fit.npz").content
    api.post(f"{path}/extend", json={"sweeps": 1000})
    sweep(api, store, path, until=24)
    api.post(f"{path}/cancel")
    assert api.get(f"{path}/export/fit.npz").content == finished
    drain(store)
    assert dl.Fit.from_bytes(api.get(f"{path}/export/fit.npz").content).report.sweeps == 24


def test_resuming_overtakes_the_worker_that_concludes_a_cancelled_analysis(api, store, start, monkeypatch):
    path, cut_short = start(chains=2, sweeps=20), MixtureWork.cut_short
    sweep(api, store, path, until=12)
    api.post(f"{path}/cancel")

    def resumed_meanwhile(*given):
        if api.get(path).json()["state"] == "cancelled":
            api.post(f"{path}/resume").raise_for_status()
        return cut_short(*given)

    monkeypatch.setattr(MixtureWork, "cut_short", resumed_meanwhile)
    drain(store)
    monkeypatch.undo()
    assert_same(api, path, dl.fit(X, labels=LABELS, chains=2, sweeps=20, points=200, progress=False))


def test_a_run_stops_when_stable_and_is_extended_from_there(api, store, start):
    path = start(chains=2, sweeps=5000, warmup=20, stop_when_stable=True)
    drain(store)
    stopped = api.get(path).json()
    assert stopped["verdict"] in ("converged", "stable")
    assert stopped["completed"] == stopped["total"] < 5000
    api.post(f"{path}/extend", json={"sweeps": 7})
    drain(store)
    assert api.get(f"{path}/trace").json()["stop"] == stopped["completed"] + 7


def test_a_thinned_trace_keeps_its_extremes_and_a_window_has_full_detail(api, store, start):
    path = start(chains=2, sweeps=200)
    assert api.get(f"{path}/trace").json()["alpha"] == [[], []]
    drain(store)
    whole = np.array(api.get(f"{path}/trace").json()["alpha"])
    thinned = api.get(f"{path}/trace?points=20&names=alpha&start=10").json()
    assert "log_joint" not in thinned
    for chain, values, sweeps in zip(whole, thinned["alpha"], thinned["sweep"]["alpha"], strict=True):
        assert len(values) <= 20
        assert values == chain[sweeps].tolist()
        assert (min(values), max(values)) == (chain[10:].min(), chain[10:].max())
    window = api.get(f"{path}/trace?points=20&start=50&stop=60").json()
    assert (window["sweep"], window["alpha"]) == (None, whole[:, 50:60].tolist())


def test_data_that_cannot_be_modelled_fails_with_the_cause(api, store, start):
    spoilt = X.copy()
    spoilt[4, 1] = np.nan
    path = start(spoilt)
    drain(store)
    analysis = api.get(path).json()
    assert analysis["state"] == "failed"
    assert "NaN" in analysis["error"]


def test_curves_place_each_analysis(api, store):
    first = add_representation(store, X, condition="a", position=2)
    for copy in (1, 2):
        add_representation(
            store, blobs(seed=copy)[0], experiment_id=first.experiment_id, condition="b", copy=copy
        )
    path = f"{API}/experiments/{first.experiment_id}"
    api.post(f"{path}/analyses", json={"chains": 1, "sweeps": 10, "points": 200})
    drain(store)
    points = api.get(f"{path}/curves").json()["points"]
    assert [(point["condition"], point["position"], point["copy"]) for point in points] == [
        ("a", 2, 0),
        ("b", 0, 1),
        ("b", 0, 2),
    ]
    means = [point["measures"]["coarse_entropy"]["mean"] for point in points]
    assert api.get(path).json()["curve"] == {
        "a": [[2, means[0]]],
        "b": [[0, pytest.approx(np.mean(means[1:]))]],
    }


def test_the_description_has_every_option_and_loads_nothing_from_elsewhere(api):
    description = api.get("/openapi.json").json()
    request = description["components"]["schemas"]["MixtureRequest"]
    assert set(request["properties"]) > set(dl.FitOptions.model_fields)
    assert (
        "application/problem+json"
        in description["paths"][f"{API}/analyses"]["post"]["responses"]["4XX"]["content"]
    )
    assert "//" not in api.get("/docs").text
    assert api.get("/docs/assets/swagger-ui-bundle.js").is_success
