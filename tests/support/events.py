"""Reading a stream of server-sent events."""

import json
from typing import Any, NamedTuple


class Event(NamedTuple):
    name: str
    data: Any
    id: str | None


def read(client, path, **headers):
    """Yield the events of a stream until it closes. `last_event_id=3` sends the header Last-Event-ID."""
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    with client.stream("GET", path, headers=headers) as response:
        response.raise_for_status()
        fields = {}
        for line in response.iter_lines():
            if line:
                name, _, value = line.partition(": ")
                fields[name] = value
            else:
                if "data" in fields:
                    yield Event(fields.get("event", "message"), json.loads(fields["data"]), fields.get("id"))
                fields = {}
