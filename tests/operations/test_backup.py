import itertools
import threading
from contextlib import ExitStack, closing, contextmanager

import pytest
from sqlalchemy import func, select

from dirichlens.errors import InputError
from dirichlens.options import FitOptions
from dirichlens_store import analyses, experiments, jobs, mixture, progress, tokens
from dirichlens_store.backups import contents
from dirichlens_store.backups.restoring import restore
from dirichlens_store.backups.saving import back_up
from dirichlens_store.errors import Conflict, SetupError
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from dirichlens_store.tables import Experiment
from tests.operations.programs import dirichlens
from tests.support.inline import drain, runner
from tests.support.seed import add_representation, blobs
from tests.support.waiting import until


@pytest.fixture
def open_store(request, tmp_path):
    with ExitStack() as stack:

        def make(name, setup="embedded"):
            settings = {"data_dir": tmp_path / name, "threads": 1, "step_seconds": 0.001}
            if setup == "cluster":
                s3 = request.getfixturevalue("s3")
                settings["database_url"] = request.getfixturevalue("postgres").database()
                settings["storage_url"] = s3.env()["DIRICHLENS_STORAGE_URL"]
                settings["storage_options"] = s3.options
            return stack.enter_context(closing(Store.open(Settings(**settings))))

        yield make


def submit(store, layer, **options):
    with store.write() as session:
        return analyses.submit(store, session, [layer], FitOptions(chains=2, points=200, **options)).id


def job(store, id):
    with store.read() as session:
        return jobs.get(session, id)


def log_joint(store, id):
    with store.read() as session:
        return [
            value for row in progress.rows(session, id, name="trace") for value in row.data["log_joint"][1]
        ]


@contextmanager
def working(store):
    worker = runner(store)
    thread = threading.Thread(target=worker.work)
    thread.start()
    try:
        yield
    finally:
        worker.stopping.set()
        thread.join()


def files(folder):
    return {path: path.stat().st_mtime_ns for path in (folder / "storage").rglob("*") if path.is_file()}


@pytest.mark.parametrize(("source", "target"), [("embedded", "cluster"), ("cluster", "embedded")])
def test_a_backup_taken_while_a_worker_commits_carries_on_to_the_same_result(
    open_store, tmp_path, source, target
):
    old, new = open_store("old", source), open_store("new", target)
    layer = add_representation(old, *blobs(), name="Ünï\u2028code")
    with old.write() as session:
        secret = tokens.create(session, "alice", can_write=True)
    finished = submit(old, layer, sweeps=10)
    drain(old)
    running = submit(old, layer, sweeps=100_000, warmup=5)
    with working(old):
        until(lambda: job(old, running).completed > 10)
        back_up(old, tmp_path / "backup")
        steps = job(old, running).steps
        until(lambda: job(old, running).steps > steps)

    assert restore(new, tmp_path / "backup").startswith("1 experiments, 2 jobs")
    assert mixture.fit(new, finished).to_bytes() == mixture.fit(old, finished).to_bytes()
    assert job(new, finished).inputs[0].name == layer.name
    with new.read() as session:
        assert [token.digest for token in tokens.valid(session)] == [tokens.digest(secret)]

    reached = int(job(old, running).completed)
    assert 10 < job(new, running).completed < reached
    with working(new):
        until(lambda: job(new, running).completed >= reached)
    assert log_joint(new, running)[:reached] == log_joint(old, running)


def test_a_second_backup_copies_only_what_is_new_and_drops_what_is_gone(store, tmp_path):
    def command(name, data_dir=store.settings.data_dir):
        return dirichlens(name, tmp_path / "a backup?", "--data-dir", data_dir)

    kept, deleted = (add_representation(store, blobs(seed=seed)[0]) for seed in (0, 1))
    assert "2 experiments" in command("backup").stderr
    first = files(tmp_path / "a backup?")
    experiments.delete(store, deleted.experiment_id)
    added = add_representation(store, blobs(seed=2)[0])
    assert command("backup").exit_code == 0
    second = files(tmp_path / "a backup?")
    assert {path.name for path in second} == {kept.values_key, added.values_key}
    assert [path.name for path, written in second.items() if first.get(path) == written] == [kept.values_key]

    assert "never overwrites" in command("restore").stderr
    assert "2 experiments, 0 jobs and 2 files" in command("restore", tmp_path / "new").stderr


def test_what_is_deleted_during_a_backup_is_left_out(store, tmp_path, monkeypatch):
    named_files, calls, added = contents.named_files, itertools.count(1), []

    def interfere(session):
        """An upload comes too late for the two first passes, and is deleted once the snapshot has it."""
        call, names = next(calls), named_files(session)
        if call == 2:
            added.append(add_representation(store, blobs()[0]))
        if call == 3:
            assert names
            experiments.delete(store, added[0].experiment_id)
        return names

    monkeypatch.setattr(contents, "named_files", interfere)
    assert back_up(store, tmp_path / "backup").startswith("0 experiments")


def test_a_backup_never_writes_over_anything_else(store, open_store, tmp_path):
    with pytest.raises(InputError, match="neither empty nor a backup"):
        back_up(store, store.settings.data_dir)
    back_up(store, tmp_path / "backup")
    with pytest.raises(InputError, match="another installation"):
        back_up(open_store("other"), tmp_path / "backup")
    with (
        closing(Store(Settings(data_dir=tmp_path / "typo"))) as unused,
        pytest.raises(SetupError, match="nothing"),
    ):
        back_up(unused, tmp_path / "backup")


def test_a_damaged_store_leaves_the_earlier_backup_whole(store, open_store, tmp_path):
    add_representation(store, blobs()[0])
    back_up(store, tmp_path / "backup")
    store.blobs.path(add_representation(store, blobs(seed=1)[0]).values_key).write_bytes(b"rot")
    with pytest.raises(Conflict, match="is damaged"):
        back_up(store, tmp_path / "backup")
    assert restore(open_store("new"), tmp_path / "backup").startswith("1 experiments")


@pytest.mark.parametrize(
    ("pattern", "content", "message"),
    [
        ("storage/blobs/*/*", b"rot", "missing or damaged"),
        ("storage/blobs/*/*", None, "missing or damaged"),
        ("backup.db", b"not a database" * 100, "is damaged"),
        ("backup.db", b"", "is damaged"),
        ("backup.db", None, "never finished"),
        ("backup.json", None, "not a backup"),
        ("backup.json", b'{"format": 2, "installation": ""}', "newer Dirichlens"),
    ],
)
def test_a_damaged_backup_restores_nothing(store, open_store, tmp_path, pattern, content, message):
    add_representation(store, blobs()[0])
    back_up(store, tmp_path / "backup")
    [file] = (tmp_path / "backup").glob(pattern)
    file.unlink() if content is None else file.write_bytes(content)
    new = open_store("new")
    with pytest.raises(InputError, match=message):
        restore(new, tmp_path / "backup")
    with new.read() as session:
        assert session.scalar(select(func.count(Experiment.id))) == 0
