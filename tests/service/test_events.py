"""Event streams, from a real server."""

from contextlib import closing

import numpy as np

from tests.support import events
from tests.support.seed import add_representation, blobs

API = "/api/v1"
ENDLESS = 1_000_000


def start(server, layer=None, **options):
    layer = layer or add_representation(server.store, *blobs())
    body = {"representation_id": layer.id, "chains": 2, "points": 200, **options}
    return server.client.post(f"{API}/analyses", json=body).raise_for_status().json()


def first(stream, name, condition=lambda data: True):
    return next(event for event in stream if event.name == name and condition(event.data))


def test_a_stream_that_keeps_breaking_loses_and_doubles_nothing(server):
    path = f"{API}/analyses/{start(server, sweeps=ENDLESS)['id']}"
    received = []
    while not received or received[-1].name != "end":
        resumed = {"last_event_id": [event.id for event in received if event.id][-1]} if received else {}
        with closing(events.read(server.client, f"{path}/events?after=0", **resumed)) as stream:
            assert next(stream).name == "state"
            received.append(next(event for event in stream if event.name != "state"))
        if len(received) == 5:
            server.client.post(f"{path}/cancel")
    trace = server.client.get(f"{path}/trace").json()
    assert [int(event.id) for event in received[:-1]] == list(range(1, trace["seq"] + 1))
    assert (
        np.hstack([event.data["alpha"] for event in received if event.name == "trace"]).tolist()
        == trace["alpha"]
    )
    assert received[-1].data == {"state": "cancelled"}


def test_a_followed_analysis_goes_on_after_its_end_until_it_is_deleted(server):
    path = f"{API}/analyses/{start(server, sweeps=20)['id']}"
    stream = events.read(server.client, f"{path}/events?follow=true")
    assert first(stream, "state", lambda analysis: analysis["state"] == "done").data["verdict"]
    first(stream, "end")
    server.client.post(f"{path}/extend", json={"sweeps": 5})
    assert first(stream, "trace").data["start"] == 20
    first(stream, "end")
    server.client.delete(path)
    assert [event.name for event in stream][-1] == "deleted"


def test_an_experiment_streams_its_analyses(server):
    layer = add_representation(server.store, *blobs())
    path = f"{API}/experiments/{layer.experiment_id}"
    stream = events.read(server.client, f"{path}/events")
    assert next(stream).data["state"] == "empty"
    endless, short = start(server, layer, sweeps=ENDLESS), start(server, layer, sweeps=20)
    assert first(stream, "analysis", lambda analysis: analysis["state"] == "done").data["id"] == short["id"]
    position = first(stream, "experiment").id
    server.client.delete(f"{API}/analyses/{endless['id']}")
    rest = list(stream)
    assert ("deleted", {"id": endless["id"]}, None) in rest
    assert (rest[-2].data["jobs"], rest[-1].name) == ({"done": 1}, "end")

    resumed = [event.name for event in events.read(server.client, f"{path}/events", last_event_id=position)]
    assert resumed == ["analysis", "experiment", "end"]
    much_later = int(position) + 10**6
    assert [
        event.name for event in events.read(server.client, f"{path}/events?after={much_later}")
    ] == resumed[1:]


def test_the_list_streams_new_changed_and_deleted_experiments(server):
    with closing(events.read(server.client, f"{API}/events")) as stream:
        first(stream, "workers", lambda status: len(status["workers"]) == 2)
        id = server.client.post(f"{API}/experiments", json={"name": "new"}).json()["id"]
        first(stream, "experiment", lambda experiment: experiment["id"] == id)
        server.client.patch(f"{API}/experiments/{id}", json={"name": "two\nlines"})
        assert (
            first(stream, "experiment", lambda experiment: experiment["name"] == "two\nlines").data["id"]
            == id
        )
        server.client.delete(f"{API}/experiments/{id}")
        first(stream, "deleted", lambda gone: gone["id"] == id)


def test_a_stream_of_nothing_is_refused_before_it_opens(server):
    for kind in ("analyses", "experiments"):
        response = server.client.get(f"{API}/{kind}/nothing/events")
        assert (response.status_code, response.headers["content-type"]) == (404, "application/problem+json")
