"""Every request that the OpenAPI description offers is bounded, and no finite number fails the server."""

import re
import shutil
import sys
from collections import defaultdict
from contextlib import closing

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from dirichlens.studies.text_options import TextOptions
from dirichlens_backend.app import create_app
from dirichlens_backend.discovery import modules
from dirichlens_backend.request_limits import LONGEST_TEXT
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from tests.operations.make_release import RELEASES

BOUNDS = {"string": "maxLength", "array": "maxItems", "object": "maxProperties"}
# Its fields are those of the analysis's own kind, which are walked where that kind is submitted.
OPEN = ["POST /api/v1/analyses/{id}/rerun"]


def operations(description):
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            yield method.upper(), path, operation


def parts(description, schema, place=()):
    """Every schema within one, after its place: names of fields, 0 for a list's item and None for any key."""
    if "$ref" in schema:
        schema = description["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    yield place, schema
    inner = [(place, each) for key in ("anyOf", "oneOf", "allOf") for each in schema.get(key, ())]
    inner += [((*place, name), each) for name, each in schema.get("properties", {}).items()]
    inner += [((*place, 0), each) for each in schema.get("prefixItems", ())]
    if "items" in schema:
        inner.append(((*place, 0), schema["items"]))
    if isinstance(values := schema.get("additionalProperties"), dict):
        inner += [
            ((*place, None), each) for each in (values, {"type": "string"} | schema.get("propertyNames", {}))
        ]
    for within, each in inner:
        yield from parts(description, each, within)


def is_unbounded(schema):
    if not schema.keys() & {"type", "anyOf", "oneOf", "allOf", "enum", "const"}:
        return True
    if schema.get("type") not in BOUNDS or schema.keys() & {"enum", "const", "contentMediaType"}:
        return False
    has_only_its_fields = "properties" in schema and not schema.get("additionalProperties")
    return BOUNDS[schema["type"]] not in schema and not has_only_its_fields


def test_no_text_or_list_in_a_request_is_unbounded(api):
    description, unbounded = api.get("/openapi.json").json(), []
    for method, path, operation in operations(description):
        roots = [((each["name"],), each["schema"]) for each in operation.get("parameters", ())]
        roots += [
            ((), each["schema"]) for each in operation.get("requestBody", {}).get("content", {}).values()
        ]
        for root, whole in roots:
            for place, schema in parts(description, whole, root):
                if is_unbounded(schema):
                    unbounded.append(f"{method} {path} {'.'.join(map(str, place))}".strip())
    assert unbounded == OPEN


def test_the_stated_limits_of_parameters_and_forms_hold(api):
    description, tried = api.get("/openapi.json").json(), 0
    for method, path, operation in operations(description):
        fields = [(each["in"], each["name"], each["schema"]) for each in operation.get("parameters", ())]
        if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
            _, model = next(parts(description, form["schema"]))
            fields += [("form", *each) for each in model["properties"].items()]
        for where, name, whole in fields:
            for _, schema in parts(description, whole):
                if "maxLength" in schema:
                    value = "x" * (schema["maxLength"] + 1)
                elif "maxItems" in schema and where == "form" and name != "file":
                    value = ["x"] * (schema["maxItems"] + 1)
                else:
                    continue
                given = {"path": {}, "query": {}, "header": {}, "form": {}} | {where: {name: value}}
                named = {each["name"]: "x" for each in operation.get("parameters", ())} | given["path"]
                response = api.request(
                    method,
                    path.format(**named),
                    params=given["query"],
                    headers=given["header"],
                    **({"data": given["form"], "files": {"file": b"1,2"}} if form else {}),
                )
                assert response.status_code in (400, 422), (method, path, name)
                assert re.search(rf"{name}\S*: [^;]*at most|Too many fields", response.json()["detail"])
                tried += 1
    assert tried > 60


def test_what_was_stored_beyond_a_limit_still_opens():
    name = "x" * (LONGEST_TEXT + 1)
    assert TextOptions.stored_in({"text_column": name}).text_column == name


@pytest.fixture
def stocked(tmp_path):
    """The application over finished work of every kind. It answers 500 where it fails."""
    shutil.unpack_archive(RELEASES / "0.2.0.zip", tmp_path)
    with closing(Store.open(Settings(data_dir=tmp_path / "data"))) as store:
        yield TestClient(create_app(store), "http://127.0.0.1", raise_server_exceptions=False)


def with_pages(api):
    """The API's description, and one of the dashboard's routes."""
    pages = FastAPI()
    for module in modules("dirichlens_backend.pages"):
        if hasattr(module, "router"):
            pages.include_router(module.router)
    return api.get("/openapi.json").json(), pages.openapi()


def extremes(schema):
    """The farthest numbers that a field takes, on a side where it has no modest bound."""
    if schema.get("type") not in ("integer", "number") or "enum" in schema:
        return []
    far = sys.float_info.max if schema["type"] == "number" else 10**400
    high = schema.get("maximum", schema.get("exclusiveMaximum", far))
    low = schema.get("minimum", schema.get("exclusiveMinimum", -far))
    if schema["type"] == "integer":
        ends = [int(high) - ("exclusiveMaximum" in schema), int(low), *[2**63] * (high == far)]
        return [each for each in ends if abs(each) > 10**9]
    return [each for each in (high, low) if abs(each) > 1e9] + [5e-324] * (low <= 0 < high)


def nested(place, value, columns):
    """A body that holds just `value`, at this place."""
    if place[0] == "rows":
        return {"rows": [[value] * columns]}
    for step in place[::-1]:
        value = [value] if step == 0 else {step or "loss": value}
    return value


def extreme_bodies(description, whole, layer):
    """Bodies that are in order, but for one number."""
    usual = {"representation_id": layer["id"], "position": 1, "values": {"loss": 1}, "model": "a/b"}
    for model in (each for place, each in parts(description, whole) if not place and "properties" in each):
        fields = model["properties"]
        body = {name: usual[name] for name in usual if name in fields}
        if kind := fields.get("kind", {}).get("const"):
            body["kind"] = kind
        for place, schema in parts(description, model):
            yield from (body | nested(place, value, layer["columns"]) for value in extremes(schema))


def extreme_requests(description, operation, layer):
    """The path's parameters that each request changes, and the rest of it."""
    for parameter in operation.get("parameters", ()):
        for _, schema in parts(description, parameter["schema"]):
            for given in ({parameter["name"]: value} for value in extremes(schema)):
                yield given, {"params": given}
    for media, content in operation.get("requestBody", {}).get("content", {}).items():
        for body in extreme_bodies(description, content["schema"], layer):
            form = {"data": body, "files": {"file": ("a.csv", b"1.7e308,2\n-1.7e308,5e-324\n1e308,4")}}
            yield {}, form if "form" in media else {"json": body}


def test_no_finite_number_fails_the_server(stocked):
    def listed(collection):
        return stocked.get(f"/api/v1/{collection}?limit=1000").raise_for_status().json()["items"]

    answers = defaultdict(list)

    def send(method, path, **request):
        answers[stocked.request(method, path, **request).status_code].append(
            f"{method} {path} {request}"[:300]
        )

    done = {each["kind"]: each for each in listed("analyses") if each["state"] == "done"}
    layers = {each["id"]: each for each in listed("representations")}
    layer = layers[done["mixture"]["representation_id"]]
    ids = {"experiments": layer["experiment_id"], "representations": layer["id"]}
    routes = [(each, *route) for each in with_pages(stocked) for route in operations(each)]
    routes = [route for route in routes if not route[2].endswith("/events")]
    for description, method, path, operation in routes:
        for analysis in done.values() if "/analyses/{id}" in path else [done["mixture"]]:
            own = layers[analysis["representation_id"]]
            id = next((ids[name] for name in ids if f"/{name}/{{id}}" in path), analysis["id"])
            named = defaultdict(int, id=id, representation_id=own["id"])
            for given, request in extreme_requests(description, operation, own):
                send(method, path.format_map(named | given), **request)

    # What was accepted must not break the pages that show it.
    for _, method, path, _ in routes:
        if method == "GET" and (shown := re.search(r"/(experiments|representations)/{id}[^{]*$", path)):
            newest = max(listed(shown[1]), key=lambda each: each["created_at"])
            for id in (ids[shown[1]], newest["id"]):
                send("GET", path.format(id=id), params={"metric": "loss"})
    for path in ("/", "/api/v1/analyses?limit=1000", "/api/v1/jobs?limit=1000"):
        send("GET", path)
    assert answers[500] == []
    assert all(answers[status] for status in (200, 201, 202, 422))
