"""Connections and transactions, alike on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import URL
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError, TimeoutError
from sqlalchemy.orm import Session

from dirichlens_store import sqlite_log
from dirichlens_store.columns import dump_json
from dirichlens_store.disks import require_local
from dirichlens_store.errors import SetupError, StorageFull, Unavailable
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Base

_COMMON: dict[str, Any] = {"json_serializer": dump_json, "json_deserializer": from_json}
_POSTGRESQL_DISK_FULL = "53100"


class Database:
    def __init__(self, settings: Settings, *, shared: bool = True) -> None:
        """A SQLite file that no other process shares needs no write-ahead log, and suits any disk."""
        try:
            url = make_url(
                settings.database_url
                or URL.create("sqlite", database=str(settings.data_dir / "dirichlens.db"))
            )
        except ArgumentError:
            raise SetupError("DIRICHLENS_DATABASE_URL must look like postgresql://user@host/name.") from None
        self.embedded = url.get_backend_name() == "sqlite"
        self._shared_file = Path(url.database) if self.embedded and shared and url.database else None
        if self._shared_file and not settings.allow_network_disk:
            require_local(self._shared_file, "DIRICHLENS_DATABASE_URL to use PostgreSQL")
        self.engine = _sqlite(url, shared) if self.embedded else _postgresql(url, settings.lease_seconds)
        self.writer = self.engine.execution_options(writing=True)
        # SQLite makes a second writer sleep and retry. Threads hand over faster, and in order, at a lock.
        self._lock: AbstractContextManager[Any] = threading.RLock() if self.embedded else nullcontext()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _explained(), Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with _explained(), self._lock:
            with Session(self.writer, expire_on_commit=False) as session, session.begin():
                yield session
            if self._shared_file:
                sqlite_log.checkpoint_if_long(self._shared_file)

    def shrink(self) -> None:
        """Give the space of deleted rows back to the disk. PostgreSQL reuses it by itself."""
        if self._shared_file:
            with (
                self._lock,
                closing(self.engine.raw_connection()) as connection,
                suppress(sqlite3.OperationalError),
            ):
                connection.executescript("PRAGMA incremental_vacuum")
                sqlite_log.checkpoint(self._shared_file)


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return (sqlite if session.get_bind().dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise Unavailable("Every connection to the database is in use.") from error
    except DBAPIError as error:
        cause = error.orig
        if (
            getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        ):
            raise StorageFull("The database's disk is full. Free some space, then try again.") from error
        if getattr(cause, "sqlite_errorcode", None) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            raise SetupError(f"The database is damaged ({cause}). Restore it from a backup.") from error
        if error.connection_invalidated or isinstance(error, OperationalError | InterfaceError):
            reason = str(cause).strip().partition("\n")[0]
            raise Unavailable(f"The database is not answering: {reason}") from error
        raise


def _sqlite(url: URL, shared: bool) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 30}, pool_size=10, max_overflow=-1, **_COMMON)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None
        # This one takes the write lock, which a reader must never wait for, and only counts in a new file.
        if connection.execute("PRAGMA page_count").fetchone() == (0,):
            connection.execute("PRAGMA auto_vacuum=INCREMENTAL")
        if shared:
            sqlite_log.use_log(connection)
        else:
            connection.execute("PRAGMA journal_mode=DELETE")
        # FULL, because the previous checkpoint is deleted as soon as a commit returns.
        for pragma in ("synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")
        # The built-in one knows only ASCII, and searches ignore case.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A transaction that reads and then writes would fail at once, whatever the busy timeout.
        writing = connection.get_execution_options().get("writing")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    return engine


def _postgresql(url: URL, lease_seconds: float) -> Engine:
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise SetupError(f"DIRICHLENS_DATABASE_URL names {url.get_backend_name()}. Use PostgreSQL or SQLite.")
    try:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10},
            pool_pre_ping=True,
            pool_size=10,
            max_overflow=10,
            **_COMMON,
        )
    except ModuleNotFoundError as error:
        raise SetupError("PostgreSQL needs the 'cluster' extra of Dirichlens. Install it.") from error

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A process that freezes within a transaction must not hold its locks beyond its lease.
        if connection.get_execution_options().get("writing"):
            connection.exec_driver_sql(
                f"SET LOCAL idle_in_transaction_session_timeout = {int(max(lease_seconds, 5) * 1000)}"
            )

    return engine
