"""SQLite's write-ahead log, which is copied into the database only while nobody can write.

In SQLite up to 3.51.2, a commit that starts the log afresh during another connection's checkpoint makes a
later checkpoint skip committed pages (the "WAL-reset bug" of sqlite.org/wal.html). Automatic checkpoints do
not exclude writers, and the stricter modes stop doing so once they have waited too long. So connections never
checkpoint by themselves, and `checkpoint` holds the write lock on a second connection.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from dirichlens_store.settings import MIB

_LONGEST = 4 * MIB
_PATIENCE_SECONDS = 0.25


def use_log(connection: sqlite3.Connection) -> None:
    """Whoever writes through this connection must then call `checkpoint_if_long`."""
    # A log that starts afresh is cut back to this size, so a larger file is one that has grown since.
    for pragma in ("wal_autocheckpoint=0", "journal_mode=WAL", f"journal_size_limit={_LONGEST}"):
        connection.execute(f"PRAGMA {pragma}")


def checkpoint_if_long(file: Path) -> None:
    with suppress(FileNotFoundError):
        if Path(f"{file.resolve()}-wal").stat().st_size > _LONGEST:
            checkpoint(file)


def checkpoint(file: Path) -> None:
    """If another connection is writing, or the disk is full, this is left to a later commit."""
    with (
        suppress(sqlite3.OperationalError),
        closing(sqlite3.connect(file, timeout=_PATIENCE_SECONDS)) as holding,
        closing(sqlite3.connect(file, timeout=_PATIENCE_SECONDS)) as copying,
    ):
        holding.execute("BEGIN IMMEDIATE")
        copying.execute("PRAGMA wal_checkpoint(PASSIVE)")
