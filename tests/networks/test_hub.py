"""Fetching a model from a hub on loopback that works, fails or hangs."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from dirichlens import InputError
from dirichlens_torch.pretrained.hub import model_folder
from tests.support.waiting import PATIENCE

huggingface_hub = pytest.importorskip("huggingface_hub")

COMMIT = "a" * 40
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
        listing = {"id": "tiny/model", "sha": COMMIT, "siblings": [{"rfilename": file} for file in FILES]}
        body = json.dumps(listing).encode() if self.path.startswith("/api/models/") else FILES[name]
        fault = hub.fault if hub.at in f"{self.command} {self.path}" else None
        if fault == "hangs":
            hub.closing.wait(PATIENCE)
        elif fault == "login page":
            self.answer(200, b"<html>Sign in to use this network</html>")
        elif isinstance(fault, tuple):
            self.answer(fault[0], b"", {"X-Error-Code": fault[1]})
        elif fault != "hangs up":
            headers = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(body).hexdigest()}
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
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": address,
        "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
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


def fetched():
    folder = model_folder("tiny/model", "main", local=False)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_settings_and_safetensors_are_fetched_and_only_once(hub):
    assert fetched() == WANTED
    assert hub.asked[-1] == LAST_SHARD
    hub.asked.clear()
    assert fetched() == WANTED
    assert set(hub.asked) == {"main", "config.json"}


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
    assert fetched() == WANTED
    with pytest.raises(InputError, match="HF_HUB_OFFLINE"):
        model_folder("tiny/other", "main", local=False)
    assert hub.asked == []


def test_a_mistyped_folder_is_named(hub, tmp_path):
    with pytest.raises(InputError, match="neither a folder nor a name"):
        model_folder(str(tmp_path / "absent"), "main", local=True)
