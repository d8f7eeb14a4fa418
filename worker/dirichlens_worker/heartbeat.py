"""The thread that keeps a worker's lease, and wakes the worker when a message was lost."""

import logging
import os
import signal
import threading
from collections.abc import Callable

from sqlalchemy import select

from dirichlens_store import leases, recovery, turns
from dirichlens_store.errors import StorageFull, Unavailable
from dirichlens_store.tables import Job
from dirichlens_worker.runner import Runner

_LONGEST_BEAT = 1.0
_GRACE_SECONDS = 5.0

logger = logging.getLogger(__name__)


def start(runner: Runner, parent: int | None) -> None:
    """Start beating. With a `parent`, the worker also ends when that process does."""
    period = min(runner.store.settings.lease_seconds / 4, _LONGEST_BEAT)
    _repeat(lambda: beat(runner), period)
    _repeat(lambda: recovery.collect_if_due(runner.store), recovery.collection_period(runner.store.settings))
    if parent is not None:
        _repeat(lambda: _follow(parent), period)


def beat(runner: Runner) -> None:
    store, identity = runner.store, runner.identity
    with store.database.write() as session:
        if lease := runner.lease:
            leases.renew(session, store.settings, lease)
        if not runner.stopping.is_set():
            identity.report(session)
    recovery.recover(store)
    if not runner.busy:
        with store.read() as session:
            queue = session.scalar(
                select(Job.queue).where(turns.ready(identity.queues, identity.memory)).limit(1)
            )
        if queue:
            store.broker.announce({queue: 1})


def _follow(parent: int) -> None:
    if os.getppid() != parent:
        signal.raise_signal(signal.SIGTERM)
        threading.Event().wait(_GRACE_SECONDS)
        os._exit(1)


def _repeat(action: Callable[[], None], period: float) -> None:
    def loop() -> None:
        while True:
            try:
                action()
            except (Unavailable, StorageFull) as error:
                logger.warning("%s", error)
            except Exception:
                logger.exception("A periodic task failed.")
            threading.Event().wait(period)

    threading.Thread(target=loop, daemon=True).start()
