"""A whole experiment, taken to another server."""

import hashlib
import io
import json
import re
import zipfile

import numpy as np
import pytest
from sqlalchemy import func, select

import dirichlens as dl
from dirichlens_store import mixture
from dirichlens_store.tables import Blob, Experiment
from tests.files.conftest import QUICK
from tests.files.writers import npy_bytes, write_zip
from tests.support.inline import drain

IMPORT = "/api/v1/experiments/import"


@pytest.fixture(scope="module")
def archive(finished, tmp_path_factory):
    return finished.export("archive.zip", tmp_path_factory.mktemp("archive")).read_bytes()


def members_of(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as file:
        return {name: file.read(name) for name in file.namelist()}


def imported(api, archive, **request):
    response = api.post(IMPORT, files={"file": ("archive.zip", archive)}, **request)
    assert response.status_code == 201, response.text
    return response.json()


def analyses_of(api, experiment):
    found = api.get("/api/v1/analyses", params={"experiment_id": experiment["id"]}).json()["items"]
    return sorted(found, key=lambda each: each["position"])


def without_ids(shown):
    return {name: value for name, value in shown.items() if not name.endswith(("id", "ids"))}


def test_the_manifest_has_seeds_settings_hashes_and_versions(archive, layers):
    manifest = json.loads(members_of(archive)["manifest.json"])
    assert (manifest["format"], manifest["version"]) == ("dirichlens experiment", 3)
    assert manifest["versions"]["numpy"] == np.__version__
    assert manifest["jobs"][0]["options"] == dl.FitOptions(seed=3, **QUICK).model_dump(mode="json")
    assert (
        manifest["representations"][0]["values_key"] == hashlib.sha256(npy_bytes(layers["stem"])).hexdigest()
    )


def test_it_arrives_whole_and_can_be_extended(api, store, server, finished, archive, layers):
    experiment = imported(api, archive, headers={"Idempotency-Key": "k"})
    assert imported(api, archive, headers={"Idempotency-Key": "k"}) == experiment
    assert all(experiment[name] == finished.info[name] for name in ("name", "state", "curve", "jobs", "axis"))
    copies = analyses_of(api, experiment)
    for copy, original in zip(copies, finished.results(), strict=True):
        assert without_ids(copy) == without_ids(original)
        for part in ("trace", "seatings", "assignments", "export/fit.npz"):
            there = server.client.get(f"/api/v1/analyses/{original['id']}/{part}").raise_for_status()
            assert api.get(f"/api/v1/analyses/{copy['id']}/{part}").content == there.content
    representation = api.get(f"/api/v1/representations/{copies[0]['representation_id']}").json()
    assert representation["details"]["imported"]["archive_sha256"] == hashlib.sha256(archive).hexdigest()

    api.post(f"/api/v1/analyses/{copies[0]['id']}/extend", json={"sweeps": 6}).raise_for_status()
    drain(store)
    expected = dl.fit(layers["stem"], seed=3, **QUICK).extend(6)
    np.testing.assert_array_equal(mixture.fit(store, copies[0]["id"]).partitions, expected.partitions)


def test_a_paused_study_goes_on_after_its_import(api, store):
    study = {
        "kind": "cnn",
        "architectures": ["8x16"],
        "train_examples": 64,
        "probe_examples": 32,
        "copies": 1,
        "epochs": 1,
        "conditions": ["true"],
    }
    study |= {"views": ["neurons"], "layers": [8], "controls": [], "analysis": QUICK}
    started = api.post("/api/v1/studies", json=study)
    assert started.is_success, started.text
    path = f"/api/v1/experiments/{started.json()['id']}"
    assert api.get(f"{path}/export/archive.zip").status_code == 409
    api.post(f"{path}/pause")
    copy = imported(api, api.get(f"{path}/export/archive.zip").content)
    assert (copy["state"], copy["spec"]) == ("paused", started.json()["spec"])

    path = f"/api/v1/experiments/{copy['id']}"
    api.post(f"{path}/resume")
    drain(store)
    again = imported(api, api.get(f"{path}/export/archive.zip").content)
    assert again["jobs"] == {"done": 3}
    training = api.get(f"{path}/export/training.csv").text
    assert training.startswith("network,condition,epoch,loss")
    assert api.get(f"/api/v1/experiments/{again['id']}/export/training.csv").text == training
    assert not list(store.settings.data_dir.glob("scratch/*"))


def changed(change):
    def apply(members):
        manifest = json.loads(members["manifest.json"])
        change(manifest)
        members["manifest.json"] = json.dumps(manifest)

    return apply


def last_file(members):
    return [name for name in members if name.startswith("files/")][-1]


DAMAGE = {
    "no manifest.json": lambda members: members.pop("manifest.json"),
    "is missing": lambda members: members.pop(last_file(members)),
    "does not have that hash": lambda members: members.update({last_file(members): b"other"}),
    "format 4.*Upgrade": changed(lambda manifest: manifest.update(version=4, jobs="otherwise")),
    "values_key": changed(lambda manifest: manifest["representations"][0].update(values_key="../../x")),
    r"is float64 \(90, 3\)": changed(lambda manifest: manifest["representations"][0].update(rows=9)),
    "do not add up": changed(lambda manifest: manifest["representations"].pop()),
    "no kind of analysis": changed(lambda manifest: manifest["jobs"][1].update(kind="magic")),
    "settings of 'head'": changed(lambda manifest: manifest["jobs"][1]["options"].update(chains=0)),
    "its results: verdict": changed(lambda manifest: manifest["jobs"][1]["summary"].update(verdict=5)),
    "settings of 'stem': .*model": changed(
        lambda manifest: manifest["jobs"][0].update(
            kind="pretrained",
            is_analysis=False,
            options={"study": {"kind": "pretrained", "model": "/a/folder"}},
        )
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_bad_archive_is_refused_and_leaves_nothing(api, store, archive, tmp_path, message):
    members = members_of(archive)
    DAMAGE[message](members)
    response = api.post(
        IMPORT, files={"file": ("a.zip", write_zip(tmp_path / "a.zip", members).read_bytes())}
    )
    assert response.status_code == 422, response.text
    assert re.search(message, response.json()["detail"])
    with store.read() as session:
        assert [session.scalar(select(func.count()).select_from(table)) for table in (Experiment, Blob)] == [
            0,
            0,
        ]
    assert not [*store.storage.listing("blobs"), *store.storage.listing("checkpoints")]


def test_a_truncated_or_oversized_archive(api, store, archive):
    assert "truncated" in api.post(IMPORT, files={"file": ("a.zip", archive[:-100])}).json()["detail"]
    store.settings.max_unpacked_bytes = 1000
    assert (
        "DIRICHLENS_MAX_UNPACKED_BYTES"
        in api.post(IMPORT, files={"file": ("a.zip", archive)}).json()["detail"]
    )
