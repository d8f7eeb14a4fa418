from typing import TYPE_CHECKING

import click

from dirichlens_backend.commands import _flags, _remote

if TYPE_CHECKING:
    from dirichlens.client.client import Client


@click.command("watch")
@click.argument("id")
@_flags.strict
@_flags.as_json
@_remote.with_client
def command(client: "Client", id: str, strict: bool, as_json: bool) -> None:
    """Follow an experiment or analysis, and print its results.

    It exits with 1 if the work fails or is cancelled. Ctrl-C stops only the watching.
    """
    _remote.follow(_remote.find(client, id), as_json=as_json, strict=strict)
