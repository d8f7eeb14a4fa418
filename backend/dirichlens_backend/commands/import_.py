from pathlib import Path
from typing import TYPE_CHECKING

import click

from dirichlens_backend.commands import _flags, _remote

if TYPE_CHECKING:
    from dirichlens.client.client import Client


@click.command("import")
@click.argument("archive", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@_flags.as_json
@_remote.with_client
def command(client: "Client", archive: Path, as_json: bool) -> None:
    """Add an exported experiment to a server.

    It prints the new id.
    """
    _remote.started(client.import_archive(archive), wait=False, as_json=as_json, strict=False)
