"""Write the migration that takes the latest schema to the current tables."""

import sys
import tempfile
from pathlib import Path

from alembic import command
from alembic.script import ScriptDirectory

from dirichlens_store import schema
from dirichlens_store.database import Database
from dirichlens_store.settings import Settings

with tempfile.TemporaryDirectory() as folder:
    database = Database(Settings(data_dir=Path(folder), database_url=None))
    with database.write() as session:
        config = schema.configuration(session.connection())
        command.upgrade(config, "head")
        number = int(ScriptDirectory.from_config(config).get_current_head() or 0) + 1
        command.revision(config, " ".join(sys.argv[1:]), autogenerate=True, rev_id=f"{number:04}")
