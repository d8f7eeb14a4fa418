"""Wake-ups for workers and for event streams.

A message names no job. It only tells a worker to look at the database, so one that is lost costs a moment and
one that arrives twice costs a query.
"""

import logging
import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dirichlens_store import sqlite_log
from dirichlens_store.disks import require_local
from dirichlens_store.errors import SetupError
from dirichlens_store.settings import Settings
from dirichlens_store.tables import QUEUES

if TYPE_CHECKING:
    from celery import Celery
    from redis import Redis

TASK = "dirichlens.work"
_MOST_WAKE_UPS = 32
_REST_SECONDS = 1.0

logger = logging.getLogger(__name__)


class Broker:
    def __init__(self, settings: Settings) -> None:
        self.url = settings.redis_url
        if self.url and not self.url.startswith(("redis://", "rediss://")):
            raise SetupError("DIRICHLENS_REDIS_URL must look like redis://host:6379/0.")
        self._file = settings.data_dir / "broker.db"
        if not (self.url or settings.allow_network_disk):
            require_local(self._file, "DIRICHLENS_REDIS_URL to use Redis")
        self._resting_until = 0.0

    @property
    def channel(self) -> str:
        """The Redis channel on which every commit is announced."""
        return "dirichlens.changes"

    @cached_property
    def celery(self) -> "Celery":
        from celery import Celery

        app = Celery("dirichlens", set_as_current=False, fixups=[])
        app.conf.update(
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            task_publish_retry=False,
            task_default_queue="cpu",
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
        )
        if self.url:
            options: dict[str, Any] = {"socket_connect_timeout": 1, "socket_timeout": 5, "max_retries": 0}
            options["global_keyprefix"] = "dirichlens:"
        else:
            app.conf.broker_transport = "dirichlens_store.embedded_transport:EmbeddedTransport"
            options = {"creator": partial(_connect, self._file), "max_overflow": -1}
        app.conf.update(broker_url=self.url or f"sqlite:///{self._file}", broker_transport_options=options)
        return app

    @cached_property
    def redis(self) -> "Redis":
        from redis import Redis

        assert self.url is not None
        return Redis.from_url(self.url, socket_connect_timeout=1, socket_timeout=1, retry=None)

    def declare(self) -> None:
        """Create the embedded broker's tables and queues. Two processes must not do so at once."""
        if not self.url:
            with self.celery.connection_for_write() as connection:
                for queue in QUEUES:
                    self.celery.amqp.queues[queue].declare(channel=connection.default_channel)

    def announce(self, ready: Mapping[str, int]) -> None:
        """Tell streams that something changed, and wake a worker for each job that is `ready` in a queue."""
        if time.monotonic() < self._resting_until:
            return
        try:
            if self.url:
                self.redis.publish(self.channel, b"")
            for queue, count in ready.items():
                for _ in range(min(count, _MOST_WAKE_UPS)):
                    self.celery.send_task(TASK, queue=queue)
            if ready and not self.url:
                sqlite_log.checkpoint_if_long(self._file)
        except Exception as error:
            # The work is committed, and idle workers will find it. Requests must not wait on a dead broker.
            self._resting_until = time.monotonic() + _REST_SECONDS
            logger.warning("The broker is not answering: %s", error)

    def check(self) -> None:
        """Raise if the broker cannot be reached."""
        if self.url:
            self.redis.ping()

    def forget_delivered(self) -> None:
        """The embedded transport never deletes a message by itself."""
        if not self.url:
            with closing(_connect(self._file)) as connection, connection:
                connection.execute("DELETE FROM kombu_message WHERE NOT visible")
            sqlite_log.checkpoint_if_long(self._file)


def _connect(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout=10, check_same_thread=False)
    sqlite_log.use_log(connection)
    connection.execute("PRAGMA synchronous=NORMAL")
    return connection
