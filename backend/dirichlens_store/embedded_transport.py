"""kombu's SQLAlchemy transport, made cheap to poll."""

from queue import Empty
from typing import Any

from kombu.transport import sqlalchemy

_WAITING = (
    "SELECT 1 FROM kombu_message JOIN kombu_queue ON queue_id = kombu_queue.id "
    "WHERE visible = 1 AND name = ? LIMIT 1"
)


class PeekingChannel(sqlalchemy.Channel):
    """Looks for a message with one plain read. kombu takes the write lock and builds two ORM queries."""

    _reader: Any = None

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        if self._reader is None:
            self._reader = self.session.get_bind().engine.raw_connection()
        if not self._reader.execute(_WAITING, (queue,)).fetchall():
            raise Empty
        return super()._get(queue)

    def close(self) -> None:
        super().close()
        if self._reader is not None:
            self._reader.close()


class EmbeddedTransport(sqlalchemy.Transport):
    Channel = PeekingChannel
    # As a transport option this would be passed on to create_engine.
    polling_interval = 0.15
