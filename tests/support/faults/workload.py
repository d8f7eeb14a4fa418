"""A steady supply of analyses, and everything that each one gives its user."""

import hashlib
import itertools
import threading
import uuid
from contextlib import suppress

import httpx
from sqlalchemy import func, select

from dirichlens_store.errors import Unavailable
from dirichlens_store.tables import ACTIVE, Job
from tests.support.seed import add_representation, blobs
from tests.support.waiting import PATIENCE, until

_AT_ONCE = 3


def requests(store, kinds, sweeps):
    """Small analyses that still take several commits each."""
    values, labels = blobs(rows=150, columns=4)
    # Overlapping groups keep rows moving, so that any slip shows in the traces.
    values = values + 3 * blobs(rows=150, columns=4, seed=1)[0][::-1] % 7
    sampling = {"chains": 2, "sweeps": sweeps, "warmup": 20, "points": 200, "draws": 20}
    variants = {
        "mixture": [sampling, sampling | {"seed": 1, "covariance": "diagonal", "holdout": 0.1}],
        "classes": [sampling | {"sweeps": sweeps // 3}],
        "latent": [{"latent_dims": 2, "restarts": 2, "inducing": 8, "steps": sweeps // 4}],
    }
    layer = add_representation(store, values, labels)
    return [{"kind": kind, "representation_id": layer.id} | each for kind in kinds for each in variants[kind]]


def submit(client, request):
    """Send a request until it is accepted, as the client library does, and return the analysis's id."""
    headers = {"Idempotency-Key": uuid.uuid4().hex}

    def accepted():
        with suppress(httpx.TransportError):
            response = client.post("/api/v1/analyses", json=request, headers=headers)
            return None if response.status_code == 503 else response.raise_for_status().json()["id"]

    return until(accepted)


def results(client, id):
    """The summary, and a digest of each export. Nothing in them depends on ids or times."""

    def get(path=""):
        return client.get(f"/api/v1/analyses/{id}{path}").raise_for_status()

    analysis = get().json()
    found = {name: analysis[name] for name in ("state", "error", "summary")}
    paths = [f"/export/{file}" for file in get("/export").json()["files"] if not file.endswith(".parquet")]
    if analysis["kind"] == "mixture":
        paths.append("/seatings")
    return found | {path: hashlib.sha256(get(path).content).hexdigest() for path in paths}


class Supply:
    """Keeps a few analyses under way throughout its `with` block."""

    def __init__(self, api, requests):
        self._api, self._requests = api, requests
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.accepted = {}
        """For each analysis, the number of its request."""

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._thread.join(PATIENCE)

    def _run(self):
        numbers = itertools.cycle(range(len(self._requests)))
        while not self._stopping.wait(0.1):
            with suppress(Unavailable):
                with self._api.store.read() as session:
                    active = session.scalar(select(func.count()).where(Job.state.in_(ACTIVE)))
                if active < _AT_ONCE:
                    number = next(numbers)
                    self.accepted[submit(self._api.client, self._requests[number])] = number
