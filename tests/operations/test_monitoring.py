import shutil

from prometheus_client.parser import text_string_to_metric_families

from tests.operations.programs import dirichlens
from tests.support.seed import add_representation, blobs
from tests.support.waiting import until


def metrics(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_count_jobs_storage_and_requests(api, store):
    layer = add_representation(store, blobs()[0])
    ids = [api.post("/api/v1/analyses", json={"representation_id": layer.id}).json()["id"] for _ in range(3)]
    api.post(f"/api/v1/analyses/{ids[0]}/pause")
    for number in range(2):
        api.request(f"ODD{number}", f"/nothing/{number}")

    found = metrics(api)
    assert [found["dirichlens_jobs", state] for state in ("queued", "paused", "failed")] == [2, 1, 0]
    assert (found["dirichlens_jobs_waiting", "cpu"], found["dirichlens_workers", "cpu"]) == (2, 0)
    assert (
        found["dirichlens_longest_wait_seconds", "cpu"] > 0 == found["dirichlens_longest_wait_seconds", "gpu"]
    )
    assert found["dirichlens_stored_bytes",] == store.blobs.size(layer.values_key)
    assert found["dirichlens_requests_total", "POST", "create_analysis", "202"] == 3
    assert found["dirichlens_request_seconds_count", "create_analysis"] == 3
    assert found["dirichlens_requests_total", "other", "other", "404"] == 2


def test_a_storage_folder_that_goes_missing_is_not_ready(api, store):
    assert api.get("/api/v1/ready").json() == {"status": "ok"}
    shutil.rmtree(store.settings.data_dir / "storage")
    until(lambda: api.get("/api/v1/ready").status_code == 503)
    assert api.get("/api/v1/ready").json()["detail"] == "Not answering: the storage."
    assert api.get("/api/v1/health").status_code == 200
    assert metrics(api)["dirichlens_up", "storage"] == 0
    assert dirichlens("check", "--data-dir", store.settings.data_dir).exit_code == 1


def test_outages_of_the_broker_and_the_database_show(application, postgres, redis):
    api = application(database_url=postgres.database(), redis_url=redis.database())

    def becomes(**expected):
        until(lambda: api.get("/api/v1/ready").json().items() >= expected.items())

    becomes(status="ok")
    redis.stop()
    try:
        becomes(status="degraded")
    finally:
        redis.start()
    postgres.stop()
    try:
        becomes(status=503, detail="Not answering: the database.")
        assert metrics(api)["dirichlens_up", "database"] == 0
    finally:
        postgres.start()
    becomes(status="ok")
    assert metrics(api)["dirichlens_jobs", "queued"] == 0
