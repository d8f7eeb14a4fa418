from typing import TYPE_CHECKING

import click

from dirichlens_backend.commands import _flags, _printing, _remote

if TYPE_CHECKING:
    from dirichlens.client.client import Client


@click.command("flush")
@_flags.as_json
@_remote.with_client
def command(client: "Client", as_json: bool) -> None:
    """Send the epochs that training loops logged and could not send.

    It prints how many it sent.
    """
    sent = client.flush()
    if as_json:
        _printing.print_json({"sent": sent})
    else:
        click.echo(sent)
