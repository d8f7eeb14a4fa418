"""One worker process. ``dirichlens worker`` and ``dirichlens serve`` start these, and restart them."""

import os
import warnings

import click
from celery import signals
from celery.exceptions import SecurityWarning

from dirichlens_store import logs
from dirichlens_store.broker import TASK
from dirichlens_store.errors import SetupError
from dirichlens_store.settings import Settings
from dirichlens_store.store import Store
from dirichlens_worker import heartbeat
from dirichlens_worker.gpu import device_name
from dirichlens_worker.identity import Identity
from dirichlens_worker.runner import Runner


@click.command()
@click.option("--queues", default="cpu")
@click.option("--id", "worker_id")
@click.option("--gpu")
@click.option("--parent", type=int)
def main(queues: str, worker_id: str | None, gpu: str | None, parent: int | None) -> None:
    settings = Settings()
    os.nice(settings.worker_niceness)
    logs.configure(settings)
    try:
        store = Store.open_when_reachable(settings)
    except SetupError as error:
        raise click.ClickException(str(error)) from error
    device = device_name(gpu)
    runner = Runner(store, Identity.here(settings, queues.split(","), id=worker_id, device=device))
    app = store.broker.celery

    @app.task(name=TASK, shared=False)
    def work() -> None:
        runner.work()

    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
    heartbeat.start(runner, parent)
    runner.warm_up()
    # Celery's objection to running as root is about pickled messages, and these are JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    # The solo pool never forks, which CUDA could not survive.
    app.Worker(
        hostname=runner.identity.id,
        queues=runner.identity.queues,
        pool_cls="solo",
        concurrency=1,
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    ).start()
    # Everything is committed, and unloading torch and numba in good order takes seconds.
    os._exit(0)


main()
