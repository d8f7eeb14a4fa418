"""Bringing a database to the schema of this version."""

from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select

from dirichlens_store.columns import new_id
from dirichlens_store.database import Database
from dirichlens_store.errors import SetupError
from dirichlens_store.tables import Installation

_LOCK = 0xD1_71C4


def configuration(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("dirichlens_migrations")).replace("%", "%%"))
    return config


def upgrade(database: Database) -> None:
    """Apply the missing migrations in one transaction. Processes that start together take turns."""
    with database.write() as session:
        if not database.embedded:
            session.execute(select(func.pg_advisory_xact_lock(_LOCK)))
        config = configuration(session.connection())
        scripts = ScriptDirectory.from_config(config)
        current = MigrationContext.configure(session.connection()).get_current_revision()
        if current == scripts.get_current_head():
            return
        if current is not None and current not in {script.revision for script in scripts.walk_revisions()}:
            raise SetupError(
                f"This database was written by a newer Dirichlens (schema {current}; this version knows "
                f"up to {scripts.get_current_head()}). Upgrade Dirichlens to open it. Nothing was changed."
            )
        command.upgrade(config, "head")
        if current is None:
            session.add(Installation(id=new_id()))
