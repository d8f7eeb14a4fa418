"""Ways in which stored data could be lost: errors taken for absence, shared storage, network disks, races."""

import io
import re
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from dirichlens_backend.uploads.scratch import PendingBlobs
from dirichlens_store import experiments, ownership, readiness, recovery, representations
from dirichlens_store.backups.restoring import restore
from dirichlens_store.backups.saving import back_up
from dirichlens_store.errors import SetupError, StorageFull, StorageRefused, Unavailable
from dirichlens_store.settings import MIB, Settings
from dirichlens_store.storage import open_storage
from dirichlens_store.store import Store
from tests.service.counting import look, stored_files, submit
from tests.support.inline import drain
from tests.support.seed import add_representation

X = np.arange(12.0).reshape(4, 3)
API = "/api/v1"


class Failing(BaseHTTPRequestHandler):
    """An S3 server that answers every read with its `status` and `code`, and writes too if it is `strict`."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = f"<Error><Code>{self.server.code}</Code><Message>No</Message></Error>".encode()
        self.answer(self.server.status, b"" if self.command == "HEAD" else body)

    do_HEAD = do_GET

    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.written.append(self.headers)
        self.do_GET() if self.server.strict else self.answer(200, b"")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def failing_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Failing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def failing(failing_server, tmp_path, monkeypatch):
    """Gives the settings of a bucket that answers so."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    options = {"endpoint_url": f"http://127.0.0.1:{failing_server.server_port}", "key": "a", "secret": "b"}
    options["client_kwargs"] = {"region_name": "us-east-1"}

    def settings(status, code, strict=False):
        failing_server.strict = strict
        failing_server.status, failing_server.code, failing_server.written = status, code, []
        return Settings(data_dir=tmp_path / "failing", storage_url="s3://bucket/a", storage_options=options)

    return settings


@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [
        (500, "InternalError", Unavailable),
        (503, "ServiceUnavailable", Unavailable),
        (429, "TooManyRequests", Unavailable),
        (403, "AccessDenied", StorageRefused),
        (501, "NotImplemented", StorageRefused),
        (507, "XMinioStorageFull", StorageFull),
    ],
)
def test_an_error_of_the_bucket_never_reads_as_absence(failing, failing_server, status, code, expected):
    store = Store(settings := failing(status, code))
    for ask in (store.storage.exists, store.storage.read, store.storage.path):
        with pytest.raises(expected) as raised:
            ask("installation")
        assert raised.type is expected
    with suppress(Unavailable, SetupError):
        Store.open(settings)
    assert failing_server.written == []


@pytest.mark.parametrize(
    ("status", "code"), [(501, "NotImplemented"), (400, "XAmzContentSHA256Mismatch"), (400, "BadDigest")]
)
def test_a_write_that_can_never_succeed_is_not_waited_for(failing, failing_server, status, code):
    with pytest.raises(StorageRefused, match=code):
        open_storage(failing(status, code, strict=True)).write("blobs/a", io.BytesIO(b"data"), 4)
    assert failing_server.written
    assert not [name for sent in failing_server.written for name in sent if "checksum" in name.lower()]


def test_the_parts_of_a_failed_upload_do_not_stay_in_the_bucket(s3, tmp_path):
    url = s3.env()["DIRICHLENS_STORAGE_URL"]
    store = Store.open(Settings(data_dir=tmp_path, storage_url=url, storage_options=s3.options))
    files, prefix = s3.filesystem(), url.rpartition("/")[2]

    def unfinished():
        found = files.call_s3("list_multipart_uploads", Bucket=s3.bucket, Prefix=prefix)
        return [upload["Key"].removeprefix(prefix) for upload in found.get("Uploads", [])]

    class Breaking(io.BytesIO):
        def read(self, size):
            if self.tell() == 17 * MIB:
                assert unfinished() == ["/blobs/failed"]
                raise KeyboardInterrupt
            return super().read(size)

    with pytest.raises(KeyboardInterrupt):
        store.storage.write("blobs/failed", Breaking(bytes(20 * MIB)), 20 * MIB)
    assert unfinished() == []

    for name in ("/blobs/of-a-killed-process", "-of-a-neighbour/blobs/a"):
        named = {"Bucket": s3.bucket, "Key": prefix + name}
        id = files.call_s3("create_multipart_upload", **named)["UploadId"]
        files.call_s3("upload_part", **named, UploadId=id, PartNumber=1, Body=b"part")
    recovery.collect(store)
    assert len(unfinished()) == 2
    store.settings.orphan_seconds = -5
    recovery.collect(store)
    assert unfinished() == ["-of-a-neighbour/blobs/a"]


def test_a_wrong_key_stops_the_start_with_the_cause(s3, tmp_path):
    options = s3.options | {"secret": "wrong"}
    settings = Settings(data_dir=tmp_path, storage_url=f"s3://{s3.bucket}/a", storage_options=options)
    with pytest.raises(SetupError, match=r"refused \(403\).*DIRICHLENS_STORAGE_OPTIONS"):
        Store.open_when_reachable(settings)


def test_a_missing_bucket_is_made_for_a_new_installation_and_named_for_one_with_files(s3, tmp_path):
    def settings(bucket):
        return Settings(data_dir=tmp_path, storage_url=f"s3://{bucket}/a", storage_options=s3.options)

    store = Store.open_when_reachable(settings("made-at-once"))
    assert store.blobs.get(store.blobs.put(b"content")) == b"content"
    store.close()
    with pytest.raises(SetupError, match="does not exist"):
        Store.open_when_reachable(settings("mistyped"))


def test_a_job_that_the_bucket_refuses_fails_with_the_cause(store, counting, failing):
    bucket, id = open_storage(failing(403, "AccessDenied")), submit(store)
    counting.before_step = lambda job, count: bucket.read("checkpoints/any")
    drain(store)
    assert look(store, id).state == "failed"
    assert "refused (403)" in look(store, id).error


def test_an_error_of_a_folder_never_reads_as_absence(store):
    (store.storage.root / "blobs").symlink_to("blobs")
    with pytest.raises(OSError, match="symbolic links"):
        store.storage.exists("blobs/ab/abc")
    with pytest.raises(OSError, match="symbolic links"):
        stored_files(store)


@pytest.mark.parametrize("owner_file_lost", [False, True])
def test_a_new_installation_does_not_start_on_the_storage_of_another(store, tmp_path, owner_file_lost):
    add_representation(store, X)
    if owner_file_lost:
        store.storage.remove("installation")
    with pytest.raises(SetupError, match="another installation's files"):
        Store.open(Settings(data_dir=tmp_path / "other", storage_url=str(store.storage.root)))
    store.ownership.confirm()


def test_an_installation_only_reads_the_storage_of_another_and_can_move_out(store, tmp_path, counting):
    kept = [add_representation(store, values) for values in (X, X + 1)]
    stranger = Store.open(Settings(data_dir=tmp_path / "other"))
    same, own = (add_representation(stranger, values) for values in (X, X + 2))
    job = submit(stranger)
    shutil.copytree(stranger.storage.root / "blobs", store.storage.root / "blobs", dirs_exist_ok=True)
    stranger = Store.open(stranger.settings.model_copy(update={"storage_url": str(store.storage.root)}))
    before = stored_files(store)

    for values in (X + 1, X + 3):
        with pytest.raises(StorageRefused, match="its own DIRICHLENS_STORAGE_URL"):
            add_representation(stranger, values)
    drain(stranger)
    assert "another installation's files" in look(stranger, job).error
    assert "another installation's files" in readiness.faults(stranger)["storage"]
    experiments.delete(stranger, same.experiment_id)
    stranger.settings.orphan_seconds = -5
    recovery.collect(stranger)
    assert stored_files(store) == before
    np.testing.assert_array_equal([representations.values(store, each) for each in kept], [X, X + 1])

    back_up(stranger, tmp_path / "backup")
    restore(moved := Store.open(Settings(data_dir=tmp_path / "moved")), tmp_path / "backup")
    np.testing.assert_array_equal(representations.values(moved, own), X + 2)


def test_a_storage_that_changes_hands_is_noticed_and_can_be_taken_back(store, monkeypatch):
    monkeypatch.setattr(ownership, "_TRUSTED_SECONDS", -1)
    (store.storage.root / "installation").write_text("another")
    with pytest.raises(StorageRefused) as refusal:
        store.blobs.put(b"content")
    (id,) = re.findall(r"write (\w+) into the file 'installation'", str(refusal.value))
    (store.storage.root / "installation").write_text(f"{id}\n")
    assert store.blobs.get(store.blobs.put(b"content")) == b"content"


def test_a_storage_that_is_not_mounted_is_not_started_afresh(store):
    add_representation(store, X)
    shutil.rmtree(store.storage.root)
    with pytest.raises(SetupError, match="Mount it"):
        Store.open(store.settings)
    (store.storage.root / "installation").touch(exist_ok=False)
    Store.open(store.settings).ownership.confirm()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A folder that an automounter has mounted by NFS, with a local disk mounted inside it."""
    home = tmp_path.resolve() / "home"
    mounts = [("/", "ext4"), (home, "autofs"), (home, "nfs4"), (home / "local", "xfs")]
    listed = [SimpleNamespace(mountpoint=str(point), fstype=kind) for point, kind in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed if all else listed[:1])
    return home


def test_sqlite_is_refused_on_a_network_disk_before_anything_is_written(home, tmp_path):
    (tmp_path / "link").symlink_to(home)
    for places in (
        {"data_dir": home / "data"},
        {"data_dir": tmp_path / "link" / "data"},
        {"data_dir": tmp_path / "data", "database_url": f"sqlite:///{home}/other.db"},
        {"data_dir": home / "data", "database_url": f"sqlite:///{tmp_path}/local.db"},
    ):
        with pytest.raises(SetupError, match=r"network disk \(nfs4\).*--data-dir"):
            Store.open(Settings(**places))
    assert not home.exists()
    for allowed in (
        {"data_dir": home / "local"},
        {"data_dir": tmp_path / "home2", "storage_url": str(home / "arrays")},
        {"data_dir": home / "data", "allow_network_disk": True},
    ):
        Store.open(Settings(**allowed)).ownership.confirm()


def test_a_backup_on_a_network_disk_has_no_write_ahead_log(store, home, tmp_path):
    layer = add_representation(store, X)
    back_up(store, home)
    # SQLite's file header has 2 in these two places for a write-ahead log.
    assert (home / "backup.db").read_bytes()[18:20] == b"\1\1"
    restore(restored := Store.open(Settings(data_dir=tmp_path / "restored")), home)
    np.testing.assert_array_equal(representations.values(restored, layer), X)


@pytest.mark.parametrize("route", ["experiments/import", "representations", "datasets"])
def test_a_request_outlasts_the_deletion_of_another_copy(api, store, monkeypatch, route):
    np.save(array := io.BytesIO(), X)
    file = ("layer.npy", array.getvalue())
    if route == "datasets":
        file = ("lines.txt", b"One line.\nAnother.\n")
    elif route == "experiments/import":
        id = add_representation(store, X).experiment_id
        file = (
            "archive.zip",
            api.get(f"{API}/experiments/{id}/export/archive.zip").raise_for_status().content,
        )
        experiments.delete(store, id)
    put, interfered = PendingBlobs.put, []

    def put_as_a_copy_comes_and_goes(pending, path):
        key = put(pending, path)
        if not interfered:
            with store.write() as session:
                id = experiments.create(session, "copy").id
                representations.add(session, id, "copy", representations.Stored(4, 3, key))
            experiments.delete(store, id)
            interfered.append(stored_files(store))
        return key

    monkeypatch.setattr(PendingBlobs, "put", put_as_a_copy_comes_and_goes)
    response = api.post(f"{API}/{route}", files={"file": file})
    assert response.status_code == 201, response.text
    assert interfered == [[]]
    [name] = stored_files(store)
    assert store.storage.read(name) == (file[1] if route == "datasets" else array.getvalue())
