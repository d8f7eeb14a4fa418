from pathlib import Path

import click

from dirichlens_backend.commands import _printing, _serving


@click.command("migrate")
@_serving.data_dir
def command(data_dir: Path | None) -> None:
    """Create the database's tables, or bring them up to this version.

    It waits for a database or a storage that is still starting. Servers and workers do all this too when they
    start; running it first shows a failure in one place.
    """
    from dirichlens_backend.serving import load_settings
    from dirichlens_store.store import Store

    Store.open_when_reachable(load_settings(data_dir)).close()
    _printing.tell("The database is up to date.")
