"""Older versions of SQLite lose commits if a checkpoint runs while another connection can write."""

import sqlite3
from contextlib import closing

import pytest

from dirichlens_store import experiments, sqlite_log
from dirichlens_store.settings import MIB


@pytest.fixture(params=["dirichlens.db", "broker.db"])
def connected(request, store):
    """One of the two files, and a connection to it of the kind that the product writes through."""
    if request.param == "broker.db":
        connection = store.broker.celery.conf.broker_transport_options["creator"]()
    else:
        connection = store.database.engine.raw_connection()
    with closing(connection):
        yield store.settings.data_dir / request.param, connection


def test_the_log_is_never_copied_beside_a_writer(connected):
    file, connection = connected
    connection.executescript(f"CREATE TABLE large AS SELECT zeroblob({8 * MIB})")
    assert file.stat().st_size < MIB, "The commit made a checkpoint by itself."
    connection.execute("BEGIN IMMEDIATE")
    sqlite_log.checkpoint_if_long(file)
    assert file.stat().st_size < MIB
    connection.rollback()
    sqlite_log.checkpoint_if_long(file)
    assert file.stat().st_size > 8 * MIB


def test_nobody_can_write_during_a_checkpoint(store, monkeypatch):
    connect, file, met = sqlite3.connect, store.settings.data_dir / "dirichlens.db", []

    def write_meanwhile(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(file, timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                    met.append("no lock")
                except sqlite3.OperationalError as error:
                    met.append(str(error))

    def watched(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.set_trace_callback(write_meanwhile)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    with store.write() as session:
        id = experiments.create(session, "large", notes="x" * 5 * MIB).id
    assert met == ["database is locked"]
    experiments.delete(store, id)
    assert len(met) > 1
    assert set(met) == {"database is locked"}


def test_both_logs_stay_short(store, monkeypatch):
    monkeypatch.setattr(sqlite_log, "_LONGEST", MIB // 4)
    for _ in range(30):
        with store.write() as session:
            experiments.create(session, "large", notes="x" * 100_000)
        store.broker.announce({"cpu": 5})
    for name in ("dirichlens.db-wal", "broker.db-wal"):
        assert (store.settings.data_dir / name).stat().st_size < MIB
