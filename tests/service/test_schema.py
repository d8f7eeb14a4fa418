from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import func, select, text

from dirichlens_store.errors import SetupError
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from dirichlens_store.tables import Base, Installation


def test_the_migrations_build_exactly_the_tables(either_store):
    with either_store.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


def test_a_newer_database_is_refused_and_left_alone(either_store):
    with either_store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match=r"newer Dirichlens .*9999.* Upgrade Dirichlens"):
        Store.open(either_store.settings)
    with either_store.read() as session:
        assert session.scalar(text("SELECT version_num FROM alembic_version")) == "9999"


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_first_starts_at_the_same_moment_all_succeed(database, request, tmp_path):
    url = request.getfixturevalue("postgres").database() if database == "postgresql" else None
    settings = Settings(data_dir=tmp_path, database_url=url)
    with ThreadPoolExecutor(4) as pool:
        stores = list(pool.map(Store.open_when_reachable, [settings] * 4))
    with stores[0].read() as session:
        assert session.scalar(select(func.count(Installation.id))) == 1
    for store in stores:
        store.close()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"database_url": "mysql://somewhere/db"}, "Use PostgreSQL or SQLite"),
        ({"database_url": "no url"}, "must look like"),
        ({"storage_url": "ftp://somewhere"}, "a folder or s3://"),
        ({"redis_url": "somewhere:6379"}, "redis://"),
    ],
)
def test_a_bad_address_names_its_setting(setting, message, tmp_path):
    with pytest.raises(SetupError, match=f"DIRICHLENS_{next(iter(setting)).upper()}.*{message}"):
        Store.open(Settings(data_dir=tmp_path, **setting))


def test_a_file_that_is_no_database_is_refused(tmp_path):
    (tmp_path / "dirichlens.db").write_text("not a database\n" * 100)
    with pytest.raises(SetupError, match="damaged"):
        Store.open(Settings(data_dir=tmp_path))


def test_a_new_reader_does_not_wait_for_a_writer(store):
    with store.write() as writing:
        writing.execute(text("UPDATE installation SET collected_at = 1"))
        with store.read() as reading:
            assert reading.scalar(select(Installation.collected_at)) == 0
