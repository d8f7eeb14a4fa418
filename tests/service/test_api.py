"""Finding and steering things, and refusals. Both databases, and no real sampling."""

from pathlib import Path

import pytest

from dirichlens_backend.app import create_app
from dirichlens_store.settings import GIB
from tests.service.counting import new_experiment, stored_files, submit
from tests.support.inline import drain, runner
from tests.support.seed import add_representation, blobs

API = "/api/v1"


@pytest.fixture
def store(either_store):
    return either_store


@pytest.fixture
def layer(store):
    return add_representation(store, blobs()[0])


def names(api, path, **query):
    return [item["name"] for item in api.get(API + path, params=query).raise_for_status().json()["items"]]


def refusal(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()


def test_experiments_are_searched_sorted_and_paged(api):
    for name, notes, tags in [
        ("beta", "100% wide", ["vae"]),
        ("Żółw", "", ["vae-2", "Ünï"]),
        ("Alpha", "wide", []),
    ]:
        api.post(f"{API}/experiments", json={"name": name, "notes": notes, "tags": tags}).raise_for_status()
    assert names(api, "/experiments") == ["Alpha", "Żółw", "beta"]
    assert names(api, "/experiments", sort="name") == ["Alpha", "beta", "Żółw"]
    assert names(api, "/experiments", sort="-name", limit=1, offset=1) == ["beta"]
    assert api.get(f"{API}/experiments?limit=1&q=wide").json()["total"] == 2
    assert names(api, "/experiments", q="żÓŁw ünï") == ["Żółw"]
    assert names(api, "/experiments", q="%") == ["beta"]
    assert names(api, "/experiments", tag="vae") == ["beta"]
    assert names(api, "/experiments", q="\0") == []


def test_an_experiment_is_renamed_tagged_and_deleted(api, store, layer):
    path = f"{API}/experiments/{layer.experiment_id}"
    analysis = api.post(f"{API}/analyses", json={"representation_id": layer.id}).json()
    api.patch(path, json={"name": " <b>new</b> ", "tags": ["a", "b", "a"]})
    changed = api.patch(path, json={"notes": "two\nlines"}).json()
    assert (changed["name"], changed["tags"], changed["notes"]) == ("<b>new</b>", ["a", "b"], "two\nlines")
    assert refusal(api.patch(path, json={"name": " "}), 422)["errors"][0]["field"] == "name"
    assert api.delete(path).status_code == 204
    for gone in (path, f"{API}/analyses/{analysis['id']}", f"{API}/representations/{layer.id}"):
        refusal(api.get(gone), 404)
    assert stored_files(store) == []


def test_analyses_are_filtered_and_renamed(api, store, layer):
    other = add_representation(store, blobs(seed=1)[0], name="other")
    first = api.post(f"{API}/analyses", json={"representation_id": layer.id}).json()
    api.post(f"{API}/analyses", json={"representation_ids": [other.id]})
    submit(store, tag="no analysis")
    api.patch(f"{API}/analyses/{first['id']}", json={"name": "First try"})
    api.post(f"{API}/analyses/{first['id']}/cancel")
    assert names(api, "/analyses") == ["other", "First try"]
    assert names(api, "/analyses", state="cancelled") == names(api, "/analyses", q="TRY") == ["First try"]
    assert names(api, "/analyses", representation_id=other.id) == ["other"]
    assert names(api, "/analyses", experiment_id=other.experiment_id) == ["other"]
    assert names(api, "/jobs", kind="counting") == ["no analysis"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"representation_id": "nothing"}, 404, "no representation 'nothing'"),
        ({"representation_id": None}, 422, "either representation_id or"),
        ({"kind": "other"}, 422, "kind: The kinds of analysis are"),
        ({"sweps": 5}, 422, "sweps: Extra inputs"),
        ({"prior": {"kappa": 0}}, 422, "prior.kappa: "),
        ({"sweeps": 10, "warmup": 10}, 422, "warmup (10) must be less than sweeps"),
        ({"chains": 65}, 422, "limit of 64 (DIRICHLENS_MAX_CHAINS)"),
        ({"sweeps": 10**30}, 422, "DIRICHLENS_MAX_SWEEPS"),
    ],
)
def test_a_refused_analysis_names_the_cause_and_leaves_nothing(api, layer, body, status, cause):
    response = api.post(
        f"{API}/analyses", json={"representation_id": layer.id} | body, headers={"Idempotency-Key": "k"}
    )
    assert cause in refusal(response, status)["detail"]
    assert names(api, "/jobs") == []


def test_other_errors_are_problems_too(api):
    refusal(api.get(f"{API}/nothing"), 404)
    refusal(api.put(f"{API}/analyses"), 405)
    json = {"content-type": "application/json"}
    refusal(api.post(f"{API}/experiments", content=b'{"name": NaN', headers=json), 422)
    refusal(api.post(f"{API}/experiments", content=b'{"name": "\\ud800", "\\ud800": 1}', headers=json), 422)
    refusal(api.post(f"{API}/experiments", content=b" " * 2**21, headers=json), 413)


def test_limits_on_dimensions_memory_and_the_queue(api, store, layer):
    def post(**options):
        return api.post(f"{API}/analyses", json={"representation_id": layer.id, **options})

    store.settings.max_dims, store.settings.max_queued_jobs, store.settings.worker_memory_bytes = 2, 2, GIB
    assert "DIRICHLENS_MAX_DIMS" in refusal(post(), 422)["detail"]
    assert "largest worker has 1 GiB" in refusal(post(dims=2, chains=64, sweeps=10**6), 422)["detail"]
    assert post(dims=2).status_code == post(covariance="diagonal").status_code == 202
    full = post(dims=2)
    assert "DIRICHLENS_MAX_QUEUED_JOBS" in refusal(full, 429)["detail"]
    assert full.headers["retry-after"]
    assert api.get(f"{API}/limits").json()["max_queued_jobs"] == 2


def test_a_repeated_request_submits_once(api, layer):
    def post(seed):
        body = {"representation_id": layer.id, "seed": seed}
        return api.post(f"{API}/analyses", json=body, headers={"Idempotency-Key": "key"})

    first, again = post(1), post(1)
    assert (again.status_code, again.json()) == (202, first.json())
    assert "different request" in refusal(post(2), 422)["detail"]
    assert len(names(api, "/analyses")) == 1


def test_a_rerun_changes_only_what_is_given(api, layer):
    body = {"representation_id": layer.id, "seed": 5, "prior": {"kappa": 0.5}}
    first = api.post(f"{API}/analyses", json=body).json()
    path = f"{API}/analyses/{first['id']}/rerun"
    again = api.post(path, json={"chains": 2, "prior": {"extra_df": 3}}).json()
    assert again["id"] != first["id"]
    assert again["options"] == first["options"] | {
        "chains": 2,
        "prior": first["options"]["prior"] | {"extra_df": 3},
    }
    paper = api.post(path, json={"preset": "paper"}).json()["options"]
    assert (paper["chains"], paper["search"], paper["seed"]) == (1, False, 5)
    assert api.post(path).json()["options"] == first["options"]
    assert "chains" in refusal(api.post(path, json={"chains": 0}), 422)["detail"]


def test_one_request_analyses_a_whole_experiment(api, store, layer):
    add_representation(store, blobs()[0], experiment_id=layer.experiment_id, name="next", position=1)
    started = api.post(f"{API}/experiments/{layer.experiment_id}/analyses", json={"chains": 2}).json()[
        "analyses"
    ]
    assert [(each["name"], each["options"]["chains"]) for each in started] == [("layer", 2), ("next", 2)]


def test_a_job_that_no_worker_can_take_says_so(api, store):
    on_gpu, large, fine = submit(store, queue="gpu"), submit(store, memory=2**50), submit(store)
    with store.write() as session:
        runner(store, ["cpu"]).identity.report(session)
    waiting = {job["id"]: job["waiting"] for job in api.get(f"{API}/jobs").json()["items"]}
    assert "dirichlens worker --queues gpu" in waiting[on_gpu]
    assert "memory" in waiting[large]
    assert waiting[fine] is None
    assert api.get(f"{API}/workers").json()["queues"] == [
        {"name": "cpu", "queued": 2, "running": 0, "workers": 1},
        {"name": "gpu", "queued": 1, "running": 0, "workers": 0},
    ]


def test_progress_and_time_left(api, store, counting):
    study, worker = new_experiment(store), runner(store)
    submit(store, to=1, experiment_id=study)
    id = submit(store, to=4, experiment_id=study)
    with store.write() as session:
        worker.identity.report(session)
    counting.before_step = lambda job, count: count == 2 and worker.stopping.set()
    worker.work()
    job, experiment = api.get(f"{API}/jobs/{id}").json(), api.get(f"{API}/experiments/{study}").json()
    assert (job["state"], job["progress"]) == ("running", 0.5)
    assert (experiment["state"], experiment["progress"]) == ("running", 0.75)
    assert experiment["jobs"] == {"done": 1, "running": 1}
    assert 0 < job["seconds_left"] < 60
    assert 0 < experiment["seconds_left"] < 60
    records = api.get(f"{API}/jobs/{id}/progress?after=1").json()
    assert records == {"items": [{"seq": 2, "name": "count", "data": {"count": 2}}], "seq": 2}
    assert api.get(f"{API}/jobs/{id}/artifacts/latest").text == f"{id} 2"


def test_a_whole_experiment_is_paused_cancelled_and_resumed(api, store, counting):
    study = new_experiment(store)
    first = submit(store, tag="a", experiment_id=study)
    submit(store, tag="b", experiment_id=study, after=[first])
    for action, state in (("pause", "paused"), ("cancel", "cancelled")):
        assert api.post(f"{API}/experiments/{study}/{action}").json()["jobs"] == {state: 2}
        drain(store)
    assert counting.steps == []
    api.post(f"{API}/experiments/{study}/resume")
    drain(store)
    assert "".join(counting.steps) == "aaabbb"
    for action in ("pause", "cancel", "resume"):
        assert "is done" in refusal(api.post(f"{API}/jobs/{first}/{action}"), 409)["detail"]


def test_the_manual_has_every_route(store):
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    for path in create_app(store).openapi()["paths"]:
        last = path.rstrip("/").rpartition("/")[2]
        assert f"/{last}" in manual, path
