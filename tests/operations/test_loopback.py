"""With no login, the server is still closed to the other sites that its user visits."""

import pytest

NEW = {"name": "an experiment"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    from fastapi.testclient import TestClient

    from dirichlens_backend.app import create_app
    from dirichlens_store.settings import Settings
    from dirichlens_store.store import Store

    store = Store.open(Settings(data_dir=tmp_path_factory.mktemp("data")))
    with TestClient(create_app(store), base_url="http://127.0.0.1:8000") as client:
        yield client
    store.close()


def count(api):
    return api.get("/api/v1/experiments").json()["total"]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.1:8000", "localhost:9", "LOCALHOST", "[::1]:8000"])
def test_loopback_names_need_no_login(api, host):
    assert api.get("/api/v1/experiments", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.example:80", "[", ""]
)
def test_another_name_for_this_address_is_refused(api, host):
    response = api.get("/api/v1/experiments", headers={"Host": host})
    assert response.status_code == 421
    assert "DIRICHLENS_ALLOWED_HOSTS" in response.json()["detail"]


def test_a_browser_is_told_so_in_a_page_that_shows_the_name_as_text(api):
    response = api.get("/", headers={"Host": "<b>", "Accept": "text/html"})
    assert response.status_code == 421
    assert "&lt;b&gt;" in response.text


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:9000"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
    ],
)
def test_another_site_cannot_write(api, headers):
    id = api.post("/api/v1/experiments", json=NEW).json()["id"]
    before = count(api)
    assert api.post("/api/v1/experiments", json=NEW, headers=headers).status_code == 403
    assert api.post("/api/v1/demo", headers=headers).status_code == 403
    assert api.delete(f"/api/v1/experiments/{id}", headers=headers).status_code == 403
    assert count(api) == before


@pytest.mark.parametrize(
    "headers", [{}, {"Sec-Fetch-Site": "same-origin"}, {"Origin": "http://127.0.0.1:8000"}]
)
def test_its_own_pages_and_scripts_can(api, headers):
    assert api.post("/api/v1/experiments", json=NEW, headers=headers).status_code == 201


def test_another_site_can_link_here_but_gets_no_cors(api):
    foreign = {"Origin": "http://other.example", "Sec-Fetch-Site": "cross-site"}
    linked = api.get("/", headers=foreign)
    preflight = api.options(
        "/api/v1/experiments", headers=foreign | {"Access-Control-Request-Method": "POST"}
    )
    assert linked.status_code == 200
    assert not [name for name in (*linked.headers, *preflight.headers) if name.startswith("access-control")]


@pytest.mark.parametrize("path", ["/", "/docs", "/static/mark.svg", "/no-such-page", "/api/v1/health"])
def test_no_response_may_evaluate_text_or_be_framed(api, path):
    header = api.get(path).headers["Content-Security-Policy"]
    policy = {name: sources for name, *sources in map(str.split, header.split(";"))}
    assert "unsafe-eval" not in header
    assert "script-src" not in policy
    assert policy["default-src"] == ["'none'" if path.startswith("/api/") else "'self'"]
    assert policy["frame-ancestors"] == ["'none'"]


def test_a_proxy_that_nobody_declared_is_refused(api, application):
    forwarded = {"X-Forwarded-For": "192.0.2.1"}
    refused = api.get("/api/v1/experiments", headers=forwarded)
    assert refused.status_code == 403
    assert "DIRICHLENS_REQUIRE_TOKEN" in refused.json()["detail"]

    declared = application(require_token=False, allowed_hosts="hub.example, *.lab.example")
    for host, status in (("hub.example", 200), ("gpu1.lab.example:8000", 200), ("other.example", 421)):
        assert declared.get("/api/v1/experiments", headers=forwarded | {"Host": host}).status_code == status
