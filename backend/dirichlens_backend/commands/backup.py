from pathlib import Path
from typing import TYPE_CHECKING

import click

from dirichlens_backend.commands import _local, _printing

if TYPE_CHECKING:
    from dirichlens_store.store import Store


@click.command("backup")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@_local.with_store(migrate=False)
def command(store: "Store", folder: Path) -> None:
    """Copy the database and the stored files to FOLDER, as they are at one moment.

    The server and its workers may keep running. If FOLDER holds an earlier backup, only new files are copied.
    """
    from dirichlens_store.backups.saving import back_up

    _printing.tell(f"Backed up {back_up(store, folder)} to {folder}.")
