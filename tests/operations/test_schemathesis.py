"""Requests made from the OpenAPI description, valid and not, must never fail the server.

The server holds finished work of every kind and has no workers, so that no generated study ever runs.
SCHEMATHESIS_EXAMPLES=200 makes a longer run.
"""

import os
import shutil
from collections import Counter

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.operations.make_release import RELEASES
from tests.support.server import Server
from tests.support.waiting import PATIENCE

EXAMPLES = int(os.environ.get("SCHEMATHESIS_EXAMPLES", 10))
COLLECTIONS = ("analyses", "datasets", "experiments", "jobs", "representations")
# Those that change what is stored come after those that need it as it is.
ORDER = ("GET", "PATCH", "POST", "DELETE")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schemathesis")
    shutil.unpack_archive(RELEASES / "0.1.0.zip", folder)
    with Server(folder / "data", workers=0) as running:
        yield running


def ids_of(server, collection):
    return [each["id"] for each in server.client.get(f"/api/v1/{collection}?limit=1000").json()["items"]]


def with_real_ids(case, ids, draw):
    """Made-up ids get no further than a 404."""
    if "id" in (case.path_parameters or {}):
        case.path_parameters["id"] = draw(st.sampled_from(ids[case.path.split("/")[3]]))
    if isinstance(case.body, dict) and case.path == "/api/v1/analyses" and case.method == "POST":
        case.body.pop("representation_id", None)
        case.body["representation_ids"] = draw(
            st.lists(st.sampled_from(ids["representations"]), min_size=1, max_size=2)
        )


def statuses_of(operation, session, url, ids):
    statuses = Counter()
    cases = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(cases), st.integers(0, 4), st.data())
    def send(case, number, data):
        if number < 4:
            with_real_ids(case, ids, data.draw)
        with session.request(**case.as_transport_kwargs(url), stream=True, timeout=PATIENCE) as response:
            # An event stream may never end.
            text = "" if case.path.endswith("/events") else response.text
        statuses[response.status_code] += 1
        assert response.status_code < 500, f"{case.as_curl_command()}\n{text}"

    send()
    return statuses


@pytest.mark.timeout(max(2 * PATIENCE, 30 * EXAMPLES))
def test_no_request_gets_a_server_error(server):
    schema = schemathesis.openapi.from_dict(server.client.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    ids = {collection: ids_of(server, collection) for collection in COLLECTIONS}
    seen, failures = Counter(), []
    with requests.Session() as session:
        session.trust_env = False
        for operation in sorted(operations, key=lambda each: ORDER.index(each.method.upper())):
            try:
                seen += statuses_of(operation, session, server.url, ids)
            except AssertionError as failure:
                failures.append(str(failure))
    print(f"{len(operations)} operations, {seen.total()} requests: {dict(seen)}")
    assert not failures, "\n\n".join([*failures, server.log()])
    assert all(seen[status] for status in (200, 201, 202, 204, 404, 422)), seen
    assert "Traceback" not in server.log()
