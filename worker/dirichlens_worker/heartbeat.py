"""A worker's background threads: they keep its lease, wake it when a message was lost, and tidy up."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable

from sqlalchemy import select

from dirichlens_store import leases, recovery, turns
from dirichlens_store.errors import StorageFull, Unavailable
from dirichlens_store.tables import Job
from dirichlens_worker.runner import Runner

_LONGEST_BEAT = 1.0
_GRACE_SECONDS = 5.0
_MESSAGES_TO_TRY = 4

logger = logging.getLogger(__name__)


def start(runner: Runner, parent: int | None) -> None:
    """Start beating. With a `parent`, the worker also ends when that process does."""
    period = min(runner.store.settings.lease_seconds / 4, _LONGEST_BEAT)
    _repeat(_Pulse(runner), period)
    _repeat(_Alarm(runner), _LONGEST_BEAT)
    _repeat(lambda: recovery.collect_if_due(runner.store), recovery.collection_period(runner.store.settings))
    if parent is not None:
        _repeat(lambda: _follow(parent), period)


def beat(runner: Runner) -> None:
    store = runner.store
    with store.database.write() as session:
        if lease := runner.lease:
            leases.renew(session, store.settings, lease)
        if not runner.stopping.is_set():
            runner.identity.report(session, idle=not runner.busy.locked())
    recovery.recover(store)


class _Pulse:
    """Beats every time while the worker is busy, and less often while it has no lease to keep."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._due = 0.0

    def __call__(self) -> None:
        if self._runner.busy.locked() or time.monotonic() >= self._due:
            beat(self._runner)
            self._due = time.monotonic() + self._runner.store.settings.lease_seconds / 5


class _Alarm:
    """Sends a new message when a job is ready and the worker idle, and at last does without the broker."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._unanswered = 0
        ready = turns.ready(runner.identity.queues, runner.identity.memory)
        self._queue_with_work = select(Job.queue).where(ready).limit(1)

    def __call__(self) -> None:
        runner, queue = self._runner, None
        if not runner.busy.locked():
            with runner.store.read() as session:
                queue = session.scalar(self._queue_with_work)
        if queue is None:
            self._unanswered = 0
        elif self._unanswered < _MESSAGES_TO_TRY:
            self._unanswered += 1
            runner.store.broker.announce({queue: 1})
        else:
            logger.warning("No message gets through the broker. Working without it.")
            self._unanswered = 0
            runner.work()


def _follow(parent: int) -> None:
    if os.getppid() != parent:
        signal.raise_signal(signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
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
            time.sleep(period)

    threading.Thread(target=loop, daemon=True).start()
