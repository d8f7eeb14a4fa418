import socket
from typing import TYPE_CHECKING

import click

from dirichlens_backend.commands import _local, _printing

if TYPE_CHECKING:
    from dirichlens_store.store import Store


@click.command("check")
@click.option("--worker", is_flag=True, help="Also require a live worker with this machine's host name.")
@_local.with_store(migrate=False)
def command(store: "Store", worker: bool) -> None:
    """Check that the database, the storage and the broker answer from here."""
    from dirichlens_store import readiness, workers

    faults = readiness.faults(store)
    if worker and not faults["database"]:
        with store.read() as session:
            hosts = {alive.host for alive in workers.alive(session, store.settings)}
        faults["worker"] = None if socket.gethostname() in hosts else "None is alive on this host."
    _printing.print_table([{"part": part, "state": fault or "ok"} for part, fault in faults.items()])
    if any(faults.values()):
        raise click.exceptions.Exit(_printing.FAILED)
