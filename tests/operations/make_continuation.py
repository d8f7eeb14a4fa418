"""Store unfinished work: ``python -m tests.operations.make_continuation``.

make_release.py stores what must open. This stores what must also go on. Run it once for a release
that changes how work is stored, and never remake or edit an earlier zip.
"""

import json
import shutil
import tempfile
from contextlib import closing, contextmanager
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from unittest import mock

import numpy as np
from fastapi.testclient import TestClient

import dirichlens as dl
import dirichlens_torch as dt
from dirichlens_backend.app import create_app
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from tests.operations.make_release import CLIMBING, CNN, RELEASES, SAMPLING, VAE, Session
from tests.support.inline import drain
from tests.support.seed import blobs

CONTINUATIONS = RELEASES / "continuations"


@contextmanager
def user_of(data, hub):
    """A user of that data folder, whose worker finds pretrained models in `hub` alone."""
    settings = Settings(data_dir=data, threads=1, step_seconds=1e-6)
    with (
        mock.patch.multiple("huggingface_hub.constants", HF_HUB_CACHE=str(hub), HF_HUB_OFFLINE=True),
        closing(Store.open(settings)) as store,
        TestClient(create_app(store), base_url="http://127.0.0.1") as client,
    ):
        yield Session(store, client)


def finish(user, experiment):
    """Resume an experiment, and give its analyses by name once all is done."""
    user.post(f"/experiments/{experiment}/resume")
    drain(user.store)
    jobs = user.get(f"/jobs?experiment_id={experiment}").json()["items"]
    assert [job for job in jobs if job["state"] != "done"] == []
    return {job["name"]: job for job in jobs if job["kind"] in ("mixture", "classes")}


def fit_of(user, job, folder):
    (path := folder / "exported.npz").write_bytes(user.get(f"/analyses/{job['id']}/export/fit.npz").content)
    return dl.load(path)


def pause_analyses(user, values, labels):
    np.savez(file := BytesIO(), layer=values, labels=labels)
    layers = user.post("/representations", files={"file": ("run.npz", file.getvalue())})["representations"]
    for name, kind, completed, options in [
        ("not started", "mixture", 0, {}),
        ("searching", "mixture", 2, {"warmup": 8}),
        ("the paper's", "mixture", 6, {"preset": "paper"}),
        ("diagonal", "mixture", 6, {"covariance": "diagonal", "holdout": 0.2, "prior": {"kappa": 0.5}}),
        ("no class started", "classes", 0, {}),
        ("in the second class", "classes", 19, {}),
    ]:
        id = user.submit(kind, layers, name=name, **options)
        user.post(f"/jobs/{user.advance(id, completed) if completed else id}/pause")
    id = user.submit("mixture", layers, name="quick, in its folds", preset="quick")
    for _ in range(17):
        user.step()
    assert user.get(f"/jobs/{id}").json()["stage"] == "scoring unseen rows"
    user.post(f"/jobs/{id}/pause")
    return layers[0]["experiment_id"]


def pause_study(user, study, within=None):
    """Pause it after the first step of its job of that kind, or before it starts."""
    experiment = user.post("/studies", study)["id"]
    if within:
        user.advance(user.get(f"/jobs?experiment_id={experiment}&kind={within}").json()["items"][0]["id"], 1)
    user.post(f"/experiments/{experiment}/pause")
    return experiment


def fill(user, folder, values, labels):
    from tests.networks import models

    models.bert(models.cached(folder / "hub", "tiny/text"))
    text = user.post("/datasets", files={"file": ("lines.txt", "\n".join(models.sentences(40)).encode())})
    pretrained = {"kind": "pretrained", "model": "tiny/text", "dataset_id": text["id"]}
    neurons = {"views": ["neurons"], "copies": 2, "layers": [4, 8], "epochs": 1}
    fixed = {"analysis": CNN["analysis"] | {"prior": {}}}
    experiments = {
        "analyses": pause_analyses(user, values, labels),
        "pooling": pause_study(user, CNN | neurons | fixed, "pooling"),
        "pretrained": pause_study(user, pretrained | {"analysis": CNN["analysis"]}, "pretrained"),
        "cnn": pause_study(user, CNN | fixed, "cnn"),
        "vae": pause_study(user, VAE | fixed),
    }
    archive = user.get(f"/experiments/{experiments['analyses']}/export/archive.zip")
    (folder / "analyses.zip").write_bytes(archive.content)
    return experiments


def save_from_python(folder, values, labels):
    np.save(folder / "values.npy", values)
    chain = dl.Chain(values, seed=1, split_merge=2).step(3)
    (folder / "chain.bin").write_bytes(chain.checkpoint())
    fit = dl.fit(values, labels=np.array(["Zoë", "b", "3"])[labels], holdout=0.1, **SAMPLING)
    fit.save(folder / "fit.npz")
    shared = dt.fit_latent_gp([values, np.tanh(values[:, :3])], **CLIMBING)
    shared.save(folder / "shared.npz")
    study = dt.run_study(dt.CnnStudy(**CNN), folder=folder / "study", progress=False)
    return {
        "fit": {"label_names": fit.label_names, "scores": fit.score_samples(values[:5]).tolist()},
        "relevance": shared.relevance.tolist(),
        "study": {"settings": CNN, "training": study.training},
    }


def main():
    # Clusters that overlap, so that rows keep moving.
    values, labels = blobs(rows=90, columns=4)
    values = values / 8 + np.random.default_rng(1).normal(size=values.shape) / 2
    target = CONTINUATIONS / version("dirichlens")
    assert not Path(f"{target}.zip").exists(), "This version has its zip."
    with tempfile.TemporaryDirectory() as name:
        kept, spare = Path(name, "kept"), Path(name)
        with user_of(kept / "data", kept / "hub") as user:
            experiments = fill(user, kept, values, labels)
        shutil.rmtree(kept / "data/scratch")
        with user_of(shutil.copytree(kept / "data", spare / "data"), kept / "hub") as user:
            outcomes = {part: list(finish(user, experiments[part])) for part in ("analyses", "pretrained")}
        expected = {"experiments": experiments, "outcomes": outcomes} | save_from_python(kept, values, labels)
        (kept / "expected.json").write_text(json.dumps(expected))
        shutil.make_archive(target, "zip", kept)


if __name__ == "__main__":
    main()
