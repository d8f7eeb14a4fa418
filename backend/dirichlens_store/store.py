"""The database, the storage and the broker of one installation."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Self

from sqlalchemy.orm import Session

from dirichlens_store import ownership, schema
from dirichlens_store.blobs import Blobs
from dirichlens_store.broker import Broker
from dirichlens_store.database import Database
from dirichlens_store.errors import ForeignStorage, SetupError, StorageFull, StorageRefused, Unavailable
from dirichlens_store.settings import Settings
from dirichlens_store.storage import open_storage

logger = logging.getLogger(__name__)


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # These touch no file yet, so that a folder that they refuse is left as it was.
        self.database = Database(settings)
        self.broker = Broker(settings)
        try:
            settings.data_dir.mkdir(parents=True, exist_ok=True)
            self.storage = open_storage(settings)
        except OSError as error:
            raise SetupError(f"Cannot keep data in {error.filename}: {error.strerror}.") from error
        self.ownership = ownership.Ownership(self.database, self.storage)
        self.blobs = Blobs(self.database, self.storage, self.ownership.require)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Open the store, creating or migrating it as needed."""
        store = cls(settings)
        schema.upgrade(store.database)
        with store.database.write() as session:
            # The embedded database's write lock keeps other processes from declaring at the same moment.
            session.connection()
            store.broker.declare()
        try:
            store.ownership.confirm()
        except ForeignStorage as error:
            with store.read() as session:
                if not ownership.known_files(session):
                    raise SetupError(str(error)) from error
            # What it has stored there can still be read, exported and backed up.
            logger.error("Nothing new can be stored. %s", error)
        except StorageRefused as error:
            raise SetupError(str(error)) from error
        except StorageFull:
            pass  # It must still open, so that users can delete things.
        return store

    @classmethod
    def open_when_reachable(cls, settings: Settings) -> Self:
        """Open the store, waiting for servers that are still starting."""
        while True:
            try:
                return cls.open(settings)
            except Unavailable as error:
                logger.warning("%s Trying again.", error)
                time.sleep(1)

    def read(self) -> AbstractContextManager[Session]:
        return self.database.read()

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction. Once it commits, workers and event streams are woken."""
        ready: Counter[str] = Counter()
        with self.database.write() as session:
            session.info["ready"] = ready
            yield session
        self.broker.announce(ready)

    def close(self) -> None:
        self.database.engine.dispose()
