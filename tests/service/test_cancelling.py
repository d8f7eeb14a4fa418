"""Whatever its kind, a cancelled analysis keeps what it has finished."""

import numpy as np
import pytest

from dirichlens import loading
from dirichlens_store.kinds import KINDS
from dirichlens_worker.loaded_job import LoadedJob
from tests.support.curves import add_curve
from tests.support.inline import drain, runner
from tests.support.seed import add_representation, blobs

API = "/api/v1"
SHORT = {"chains": 2, "sweeps": 12, "points": 100, "folds": 2}
BOUND = {"latent_dims": 2, "inducing": 4, "restarts": 1, "steps": 4}
OPTIONS = {
    "mixture": SHORT,
    "classes": SHORT,
    "sensitivity": {"folds": 2, "dims": [2]},
    "latent": BOUND,
    "shared": BOUND,
    "groups": BOUND,
    "topics": {"shared": 2, "private": 1, "chains": 2, "sweeps": 16, "warmup": 8, "folds": 2},
    "alignment": {"measure": "relative_entropy", "restarts": 1, "steps": 4},
}


def inputs_for(store, kind):
    X, labels = blobs(rows=60, columns=4)
    first = add_representation(store, np.abs(X).round() if kind.name == "topics" else X, labels)
    if kind.gather:
        x = np.arange(1.0, 7)
        return [id for name in "ab" for id in add_curve(store, first.experiment_id, name, x, 2 + np.sin(x))]
    more = range(kind.inputs[0] - 1)
    return [first.id, *(add_representation(store, X**2, labels, name="other").id for _ in more)]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_cancelled_analysis_keeps_what_it_has_finished(api, store, monkeypatch, kind):
    body = {"kind": kind.name, "representation_ids": inputs_for(store, kind), **OPTIONS[kind.name]}
    page = "/analyses/" + api.post(f"{API}/analyses", json=body).raise_for_status().json()["id"]
    worker, advance = runner(store), LoadedJob.advance

    def up_to_three_quarters(loaded, seconds, threads):
        step, *state = advance(loaded, 0, threads)
        if step.total and step.completed >= 0.75 * step.total:
            worker.stopping.set()
        return step, *state

    monkeypatch.setattr(LoadedJob, "advance", up_to_three_quarters)
    worker.work()
    before = api.post(f"{API}{page}/cancel").raise_for_status().json()
    assert 0 < before["completed"] < before["total"]
    drain(store)

    after = api.get(API + page).json()
    result = loading.from_bytes(api.get(f"{API}{page}/export/fit.npz").raise_for_status().content)
    assert (after["state"], after["summary"]) == ("cancelled", result.report.model_dump(mode="json"))
    assert all(len(result.tables()[name]) for name in kind.tables[:1])
    for finished in ("points", "classes"):
        if isinstance(before["summary"].get(finished), list):
            assert after["summary"][finished] == before["summary"][finished]
            assert result.verdict == "too_short"
    assert "within_class_entropy" not in result.report.measures
    for address in (page, *(f"/ui{page}/panels/{number}" for number in range(len(kind.panels)))):
        api.get(address).raise_for_status()
