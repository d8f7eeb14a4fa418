"""Store what a user of this version would have: ``python -m tests.operations.make_release``.

Run it once for each release that changes a stored format, and commit the new zip in `releases`. Never remake
or edit an earlier one: test_releases.py holds every later version to them.
"""

import itertools
import json
import shutil
import tempfile
import zipfile
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from fastapi.testclient import TestClient

from dirichlens_backend.app import create_app
from dirichlens_store import leases, tokens
from dirichlens_store.backups.saving import back_up
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from tests.support.inline import drain, runner
from tests.support.seed import blobs
from tests.topics.planted import planted

RELEASES = Path(__file__).with_name("releases")
SAMPLING = {"chains": 2, "sweeps": 12, "warmup": 4, "points": 200, "folds": 2}
CLIMBING = {"latent_dims": 2, "restarts": 2, "steps": 12, "inducing": 6}
OPTIONS = {
    "mixture": SAMPLING,
    "classes": SAMPLING,
    "sensitivity": {"folds": 2, "dims": [2]},
    "latent": CLIMBING,
    "shared": CLIMBING,
    "groups": CLIMBING,
    "topics": {"shared": 2, "private": 1, "chains": 2, "sweeps": 12, "warmup": 6, "folds": 2},
    "alignment": {"measure": "relative_entropy", "restarts": 2, "steps": 4},
}
INPUTS = {"shared": 2, "topics": 2, "alignment": 100}
STUDY = {"train_examples": 32, "probe_examples": 40, "epochs": 3, "analysis": SAMPLING | {"dims": 2}}
CNN = STUDY | {
    "kind": "cnn",
    "architectures": ["8x8"],
    "conditions": ["true"],
    "layers": [8],
    "batch_size": 16,
}
VAE = STUDY | {"kind": "vae", "width": 2, "latent_dims": 2, "betas": [1], "mmd_betas": [], "batch_size": 16}


class Session:
    """A user at the API, with a worker in this process."""

    def __init__(self, store, client):
        self.store, self.client = store, client

    def get(self, path):
        return self.client.get(f"/api/v1{path}").raise_for_status()

    def post(self, path, body=None, **more):
        response = self.client.post(f"/api/v1{path}", json=body, **more)
        assert response.is_success, response.text
        return response.json()

    def submit(self, kind, layers, **options):
        ids = [layer["id"] for layer in layers[: INPUTS.get(kind, 1)]]
        return self.post("/analyses", {"kind": kind, "representation_ids": ids} | OPTIONS[kind] | options)[
            "id"
        ]

    def step(self):
        worker = runner(self.store)
        worker.stopping = SimpleNamespace(is_set=itertools.chain([False], itertools.repeat(True)).__next__)
        worker.work()

    def advance(self, id, completed):
        """Work one step at a time, until the job has come this far."""
        while (job := self.get(f"/jobs/{id}").json())["completed"] < completed:
            assert job["state"] in ("queued", "running"), job
            self.step()
        assert job["state"] == "running", job
        return id


def upload(user, experiment, values, **place):
    np.save(file := BytesIO(), values)
    sent = {"files": {"file": ("more.npy", file.getvalue())}, "data": {"experiment_id": experiment, **place}}
    return user.post("/representations", **sent)["representations"][0]


def fill(user, folder):
    values, labels = blobs(rows=60, columns=4)
    np.savez(
        file := BytesIO(),
        first=values,
        second=np.tanh(values / 8) + blobs(60, 4, 1)[0] / 50,
        labels=labels,
        texts=[f"Text {n}" for n in range(60)],
    )
    layers = user.post("/representations", files={"file": ("Zoë's run.npz", file.getvalue())})[
        "representations"
    ]
    logged = {"position": 1, "values": {"loss": 0.5, "lost": None}}
    user.post(f"/experiments/{layers[0]['experiment_id']}/metrics", logged)
    user.post("/datasets", files={"file": ("lines.txt", "".join(f"Line {n}.\n" for n in range(20)).encode())})
    experiment = layers[0]["experiment_id"]
    counts = planted(0, 40, shared=2, private=1, length=20).views
    inputs = dict.fromkeys(OPTIONS, layers) | {
        "topics": [upload(user, experiment, view, condition="counts", position=0) for view in counts],
        "alignment": [
            upload(user, experiment, blobs(20, 2, position)[0], condition=condition, position=position)
            for condition in ("one", "another")
            for position in range(5)
        ],
    }
    for layer in inputs["alignment"]:
        user.submit("mixture", [layer], describe=False)
    drain(user.store)
    finished = {kind: user.submit(kind, inputs[kind]) for kind in OPTIONS}
    user.submit("mixture", layers, preset="quick")
    user.submit("mixture", layers[1:], covariance="diagonal", holdout=0.2, dims=3)
    for study in (CNN, VAE):
        user.post("/studies", study)
    drain(user.store)

    for kind in OPTIONS:
        id = user.submit(kind, inputs[kind], seed=1)
        user.post(f"/jobs/{user.advance(id, 7 if kind == 'mixture' else 1)}/pause")
    for study in (CNN, VAE):
        started = user.post("/studies", study | {"seed": 1})["id"]
        jobs = user.get(f"/jobs?experiment_id={started}&kind={study['kind']}").json()["items"]
        user.advance(jobs[0]["id"], 1)
        user.post(f"/experiments/{started}/pause")
    user.post(f"/jobs/{user.submit('mixture', layers, seed=2)}/cancel")

    for kind in ("mixture", "latent", "groups", "topics", "alignment"):
        (folder / f"{kind}.npz").write_bytes(user.get(f"/analyses/{finished[kind]}/export/fit.npz").content)
    archive = user.get(f"/experiments/{layers[0]['experiment_id']}/export/archive.zip")
    (folder / "archive.zip").write_bytes(archive.content)

    # As after a power cut: one job is held by a worker that is gone, and another has not started.
    user.advance(user.submit("mixture", layers, seed=3), 2)
    with user.store.write() as session:
        assert leases.claim(session, user.store.settings, "gone", ["cpu"], 2**40)
        token = tokens.create(session, "example", can_write=False)
    user.submit("mixture", layers, seed=4)

    jobs = user.get("/jobs?limit=1000").json()["items"]
    assert not [job for job in jobs if job["state"] == "failed"], jobs
    mixtures = [job["id"] for job in jobs if job["kind"] == "mixture"]
    return {
        "token": token,
        "finished": finished,
        "jobs": {
            job["id"]: {name: job[name] for name in ("kind", "name", "state", "summary")} for job in jobs
        },
        "log_joint": {id: user.get(f"/analyses/{id}/trace").json()["log_joint"] for id in mixtures},
        "rows": values[:5].tolist(),
        "scores": user.post(f"/analyses/{finished['mixture']}/scores", {"rows": values[:5].tolist()}),
    }


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = Store.open(Settings(data_dir=folder / "data", threads=1, step_seconds=1e-6, lease_seconds=1))
        with TestClient(create_app(store), base_url="http://127.0.0.1") as client:
            (folder / "expected.json").write_text(json.dumps(fill(Session(store, client), folder), indent=1))
        back_up(store, folder / "backup")
        store.close()
        shutil.rmtree(folder / "data/scratch")
        with zipfile.ZipFile(RELEASES / f"{version('dirichlens')}.zip", "x", zipfile.ZIP_DEFLATED) as release:
            for path in sorted(filter(Path.is_file, folder.rglob("*"))):
                release.write(path, path.relative_to(folder))


if __name__ == "__main__":
    main()
