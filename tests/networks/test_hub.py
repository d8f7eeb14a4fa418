"""Fetching a model from a hub on loopback that works, fails or hangs."""

import hashlib
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from numpy.testing import assert_array_equal

from dirichlens import InputError
from dirichlens.steps import Site, Task, store_files
from dirichlens.studies.plan import first_jobs
from dirichlens.studies.text_options import TextOptions
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from dirichlens_store.tables import Job
from dirichlens_torch import PretrainedStudy
from dirichlens_torch.pretrained import work
from dirichlens_torch.pretrained.hub import find_model
from dirichlens_worker.tasks import work_of
from tests.networks import models
from tests.networks.files import write
from tests.support.waiting import PATIENCE

huggingface_hub = pytest.importorskip("huggingface_hub")

COMMIT, NEWER, TOKEN = "a" * 40, "b" * 40, "hf_made_up"
SHARDS = {f"model-0000{number}-of-00002.safetensors": b"weights" * number for number in (1, 2)}
WANTED = SHARDS | {
    "config.json": b"{}",
    "model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(SHARDS))}).encode(),
    "vocab.txt": b"cat\ndog\n",
}
FILES = WANTED | {"pytorch_model.bin": b"pickle", "modeling.py": b"code", "onnx/config.json": b"{}"}
LAST_SHARD = list(SHARDS)[-1]


class HubHandler(BaseHTTPRequestHandler):
    """The two routes of the hub that fetching uses. The server's `fault` strikes requests that hold `at`."""

    def do_GET(self):
        hub, name = self.server, self.path.rpartition("/")[2]
        hub.asked.append(name)
        hub.tokens.add(token := self.headers.get("Authorization"))
        commit = next((each for each in hub.commits if each in self.path), hub.main)
        files, lists = hub.commits[commit], self.path.startswith("/api/models/")
        listing = {"id": "tiny/model", "sha": commit, "siblings": [{"rfilename": file} for file in files]}
        listing["gated"] = "manual" if hub.access == "gated" else False
        body = json.dumps(listing).encode() if lists else files[name]
        # Anyone may list a gated model's files.
        if hub.access != "public" and token != f"Bearer {TOKEN}" and not (lists and hub.access != "private"):
            self.answer(401 if hub.access == "private" else 403, b"")
            return
        fault = hub.fault if hub.at in f"{self.command} {self.path}" else None
        if fault == "hangs":
            hub.closing.wait(PATIENCE)
        elif fault == "login page":
            self.answer(200, b"<html>Sign in to use this network</html>")
        elif isinstance(fault, tuple):
            self.answer(fault[0], b"", {"X-Error-Code": fault[1]})
        elif fault != "hangs up":
            headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha256(body).hexdigest()}
            self.answer(200, body, headers, sent=2 if fault else None)
            if fault == "stalls":
                hub.closing.wait(PATIENCE)

    do_HEAD = do_GET

    def answer(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    server.fault, server.at, server.asked, server.closing = None, "", [], threading.Event()
    server.commits, server.main, server.access, server.tokens = {COMMIT: FILES}, COMMIT, "public", set()
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    # The client waits a second between its tries at a download.
    monkeypatch.setattr("huggingface_hub.file_download.time", SimpleNamespace(sleep=lambda seconds: None))
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def strike(hub, monkeypatch, fault, at=""):
    hub.fault, hub.at = fault, at
    if fault in ("hangs", "stalls"):
        limit = "HF_HUB_DOWNLOAD_TIMEOUT" if at else "HF_HUB_ETAG_TIMEOUT"
        monkeypatch.setattr(huggingface_hub.constants, limit, 0.2)


def found(revision="main", *, private=True):
    return find_model("tiny/model", revision, local=False, private=private)


def fetched(**options):
    return {path.name: path.read_bytes() for path in found(**options).folder.iterdir()}


def test_only_settings_and_safetensors_are_fetched_and_only_once(hub):
    assert fetched() == WANTED
    assert hub.asked[-1] == LAST_SHARD
    hub.asked.clear()
    assert fetched() == WANTED
    assert set(hub.asked) == {"main"}


FAULTS = [
    ("hangs", "ReadTimeout"),
    ("hangs up", "RemoteProtocolError"),
    ("login page", "JSONDecodeError"),
    ((503, ""), "503"),
    ((429, ""), "429"),
    ((404, "RepoNotFound"), "none of that name"),
    ((404, "RevisionNotFound"), "no such revision"),
    ((403, "GatedRepo"), "gated.*HF_TOKEN"),
]


@pytest.mark.parametrize(("fault", "cause"), FAULTS, ids=str)
def test_a_failing_hub_is_named_unless_the_model_is_cached(hub, monkeypatch, fault, cause):
    with monkeypatch.context() as briefly:
        strike(hub, briefly, fault)
        with pytest.raises(InputError, match=f"cannot be fetched.*{cause}"):
            fetched()
    hub.fault = None
    assert fetched() == WANTED
    strike(hub, monkeypatch, fault)
    assert fetched() == WANTED


@pytest.mark.parametrize(
    ("fault", "file"),
    [
        ("stalls", LAST_SHARD),
        ("breaks off", LAST_SHARD),
        ("breaks off", "vocab.txt"),
        ((500, ""), LAST_SHARD),
    ],
    ids=str,
)
def test_half_a_download_is_never_used_and_the_next_try_completes_it(hub, monkeypatch, fault, file):
    with monkeypatch.context() as briefly:
        strike(hub, briefly, fault, at=f"GET /tiny/model/resolve/{COMMIT}/{file}")
        with pytest.raises(InputError, match=r"cannot be fetched.*Try again"):
            fetched()
    strike(hub, monkeypatch, (503, ""))
    with pytest.raises(InputError, match=r"cannot be fetched.*503"):
        fetched()
    hub.fault = None
    assert fetched() == WANTED


def test_offline_the_cache_is_used_and_nothing_is_asked(hub, monkeypatch):
    fetched()
    hub.asked.clear()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert fetched() == fetched(private=False) == WANTED
    with pytest.raises(InputError, match="HF_HUB_OFFLINE"):
        find_model("tiny/other", "main", local=False, private=True)
    assert hub.asked == []


def test_a_mistyped_folder_is_named(hub, tmp_path):
    with pytest.raises(InputError, match="neither a folder nor a name"):
        find_model(str(tmp_path / "absent"), "main", local=True, private=True)


@pytest.mark.parametrize("moved_by_others", [False, True])
def test_half_of_a_newer_commit_hides_no_model_that_is_whole(hub, monkeypatch, moved_by_others):
    fetched()
    hub.commits[NEWER], hub.main = FILES | {LAST_SHARD: b"better weights"}, NEWER
    if moved_by_others:
        huggingface_hub.hf_hub_download("tiny/model", "config.json")
    for fault, at in (((500, ""), f"GET /tiny/model/resolve/{NEWER}/{LAST_SHARD}"), ((503, ""), "")):
        strike(hub, monkeypatch, fault, at)
        _, commit, [notice] = found()
        assert commit == COMMIT
        assert f"{COMMIT}. It came from the cache" in notice
    with pytest.raises(InputError, match="503"):
        found(NEWER)
    hub.fault = None
    assert found()[1:] == (NEWER, [f"The model is tiny/model at commit {NEWER}."])


@pytest.mark.parametrize("access", ["private", "gated", "blocked"])
def test_a_shared_server_uses_neither_the_token_nor_the_cache_for_a_model_that_is_not_public(
    hub, monkeypatch, access
):
    hub.access = access
    assert fetched(private=True) == WANTED
    hub.tokens.clear()
    for fault, revision in ((None, "main"), (None, COMMIT), ((503, ""), "main"), ((503, ""), COMMIT)):
        strike(hub, monkeypatch, fault)
        with pytest.raises(InputError, match=r"only public models.*DIRICHLENS_PRIVATE_MODELS"):
            found(revision, private=False)
    assert hub.tokens == {None}


def test_a_shared_server_takes_a_public_model_from_the_cache_until_the_hub_refuses_it(hub, monkeypatch):
    assert fetched(private=False) == WANTED
    strike(hub, monkeypatch, (503, ""))
    assert fetched(private=False) == WANTED
    for fault in ((403, ""), (503, "")):
        strike(hub, monkeypatch, fault)
        with pytest.raises(InputError, match="only public models"):
            found(private=False)
    assert hub.tokens == {None}


def test_a_study_ends_with_the_commit_that_it_began_with(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(work, "_SHORTEST_STEP", 0)
    for commit in (COMMIT, NEWER):
        hub.commits[commit] = {
            file.name: file.read_bytes() for file in models.bert(tmp_path / commit).iterdir()
        }
    lines = write(tmp_path, {"lines.txt": "\n".join(models.sentences(8)).encode()}) / "lines.txt"
    options = first_jobs(PretrainedStudy(model="tiny/model", batch_size=4), TextOptions())[0].options
    files, checkpoint, step = {}, None, None
    while step is None or not step.done:
        probing = work.ProbingWork(Task((), options, files, checkpoint, site=Site(own_data=lambda: lines)))
        store_files(step := probing.advance(0, 1), files)
        checkpoint, hub.main = probing.checkpoint(), NEWER
    last = list(step.recordings)[-1]
    assert_array_equal(last.values, models.record(tmp_path / COMMIT, lines, batch_size=4)[last.point.name])
    assert last.notices == [f"The model is tiny/model at commit {COMMIT}."]


@pytest.mark.parametrize(("setting", "cause"), [("", "only public models"), ("true", "cannot be loaded")])
def test_a_worker_sends_its_token_only_if_the_operator_allows_it(hub, tmp_path, monkeypatch, setting, cause):
    hub.access = "private"
    monkeypatch.setenv("DIRICHLENS_PRIVATE_MODELS", setting)
    options = first_jobs(PretrainedStudy(model="tiny/model"), TextOptions())[0].options
    # The files of this hub's model are no real ones, so it cannot be loaded once it is fetched.
    store = Store.open(Settings(data_dir=tmp_path / "data"))
    with closing(store), pytest.raises(InputError, match=cause):
        work_of(store, Job(id="job", kind="pretrained", options=options))
    assert hub.tokens == {f"Bearer {TOKEN}" if setting else None}
