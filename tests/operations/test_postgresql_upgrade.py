"""A released database is migrated on PostgreSQL to the same rows as on SQLite."""

import zipfile

import sqlalchemy as sa
from alembic import command

from dirichlens_store import schema
from dirichlens_store.database import Database
from dirichlens_store.settings import Settings
from tests.operations.make_release import RELEASES


def tables_of(connection):
    found = sa.MetaData()
    found.reflect(connection)
    return found.tables


def test_stored_settings_are_upgraded_alike_on_both_databases(postgres, tmp_path):
    with zipfile.ZipFile(RELEASES / "0.2.0.zip") as release:
        release.extract("data/dirichlens.db", tmp_path)
    embedded = Database(Settings(data_dir=tmp_path / "data"))
    served = Database(Settings(data_dir=tmp_path, database_url=postgres.database()))
    with embedded.read() as source, served.write() as target:
        command.upgrade(schema.configuration(target.connection()), "0002")
        target.execute(sa.text("SET LOCAL session_replication_role = replica"))
        old, new = tables_of(source.connection()), tables_of(target.connection())
        for name in ("experiments", "jobs"):
            target.execute(new[name].insert(), source.execute(old[name].select()).mappings().all())

    found = []
    for database in (embedded, served):
        schema.upgrade(database)
        with database.read() as session:
            jobs = tables_of(session.connection())["jobs"].c
            found.append(session.execute(sa.select(jobs.id, jobs.options, jobs.summary)).all())
        database.engine.dispose()
    assert {id: rest for id, *rest in found[0]} == {id: rest for id, *rest in found[1]}
    assert any(options.get("resolution", 0) is None for _, options, _ in found[1])
