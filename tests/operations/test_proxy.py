"""Behind nginx under a path prefix, configured as the operations page says."""

import re
import subprocess
from pathlib import Path

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

import dirichlens as dl
from dirichlens_store import tokens
from tests.operations.programs import SECRET, bearer, required
from tests.support import events
from tests.support.browser import accessibility_problems, browser, page  # noqa: F401
from tests.support.seed import blobs
from tests.support.server import Server, free_port
from tests.support.waiting import PATIENCE, until

_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:%d; location / { return 404; } %s }
}
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The server, with `.outside` as the address that users have."""
    nginx, folder, port = required("nginx"), tmp_path_factory.mktemp("proxy"), free_port()
    page_text = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    location = re.search(r"```nginx\n(.*?)```", page_text, re.S)[1]
    env = {"DIRICHLENS_ROOT_PATH": "/dirichlens/", "DIRICHLENS_INITIAL_TOKEN": SECRET}
    with Server(folder / "data", env=env) as server:
        location = location.replace("127.0.0.1:8000", f"127.0.0.1:{server.port}")
        (folder / "nginx.conf").write_text(_CONFIGURATION % (port, location))
        server.outside = f"http://127.0.0.1:{port}/dirichlens"
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                until(lambda: (folder / "nginx.pid").exists())
                yield server
            finally:
                proxy.terminate()


@pytest.fixture(scope="module")
def analysis(lab):
    with dl.Client(lab.outside, token=SECRET) as client:
        # Above nginx's default limit on a body.
        [layer] = client.upload({"wide": np.tile(blobs()[0], 600)})
        started = client.submit(layer["id"], chains=2, sweeps=20, points=200, dims=2)
        started.wait()
        assert started.fit().trace["alpha"].shape == (2, 20)
        yield started


def create(lab, name, can_write):
    with lab.store.write() as session:
        return tokens.create(session, name, can_write=can_write)


def sign_in(page, secret):  # noqa: F811
    page.get_by_label("Token").fill(secret)
    page.get_by_role("button", name="Sign in").click()


def test_a_browser_signs_in_watches_acts_and_signs_out(lab, analysis, page):  # noqa: F811
    page.goto(f"{lab.outside}/analyses/{analysis.id}")
    assert accessibility_problems(page) == []
    sign_in(page, "a wrong token")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    page.faults[:] = [fault for fault in page.faults if "401" not in fault]

    with page.expect_response(re.compile(r"/events")) as stream:
        sign_in(page, SECRET)
    assert stream.value.status == 200
    assert page.url.startswith(f"{lab.outside}/analyses/{analysis.id}")
    expect(page.locator(".js-plotly-plot .main-svg").first).to_be_visible()
    [cookie] = page.context.cookies()
    assert (cookie["path"], cookie["httpOnly"]) == ("/dirichlens", True)
    links = page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")
    assert [link for link in links if not link.startswith(f"{lab.outside}/")] == []

    rename = "fetch('../api/v1/analyses/%s', {method: 'PATCH', body: '{\"name\": \"renamed\"}', headers: %s})"
    page.evaluate(rename % (analysis.id, "{'Content-Type': 'application/json'}"))
    expect(page.get_by_role("heading", level=1)).to_contain_text("renamed")

    page.goto(f"{lab.outside}/docs")
    expect(page.get_by_role("button", name="Authorize").first).to_be_visible()
    page.goto(f"{lab.outside}/workers")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    sign_in(page, create(lab, "visitor", can_write=False))
    expect(page.get_by_text("Read-only")).to_be_visible()


def test_every_page_links_below_the_prefix(lab, analysis):
    info = analysis.info
    paths = ["/", "/new", "/priors", "/workers", "/new/"]
    paths += [f"/experiments/{info['experiment_id']}", f"/representations/{info['representation_id']}"]
    with httpx.Client(
        headers=bearer(SECRET), trust_env=False, timeout=PATIENCE, follow_redirects=True
    ) as client:
        for path in paths:
            text = client.get(lab.outside + path).raise_for_status().text
            addresses = re.findall(r'\s(?:href|src|action|data-stream)="(/[^"]*)"', text)
            assert addresses
            assert [each for each in addresses if not each.startswith("/dirichlens/")] == [], path
        assert client.get(f"{lab.outside}/openapi.json").json()["servers"] == [{"url": "/dirichlens"}]


def test_a_stream_is_not_buffered_and_ends_when_its_token_is_revoked(lab, analysis):
    secret = create(lab, "leaver", can_write=False)
    with httpx.Client(headers=bearer(secret), trust_env=False, timeout=PATIENCE) as client:
        stream = events.read(client, f"{lab.outside}/api/v1/events")
        assert next(event for event in stream if event.name == "workers")
        with lab.store.write() as session:
            tokens.revoke(session, "leaver")
        until(lambda: client.get(f"{lab.outside}/metrics").status_code == 401)
        made = lab.client.post("/api/v1/experiments", json={"name": "confidential"}, headers=bearer(SECRET))
        assert made.status_code == 201
        assert "confidential" not in str(list(stream))
    assert "Traceback" not in lab.log()
