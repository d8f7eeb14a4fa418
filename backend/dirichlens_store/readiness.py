"""Whether the database, the storage and the broker answer."""

from collections.abc import Callable

from sqlalchemy import select

from dirichlens_store.ownership import OWNER_FILE
from dirichlens_store.store import Store
from dirichlens_store.tables import Installation


def faults(store: Store) -> dict[str, str | None]:
    """For each part, what is wrong with it, or None."""

    def database() -> None:
        with store.read() as session:
            session.scalars(select(Installation.id)).one()

    def storage() -> None:
        # Every storage in use has this file, so a shared folder that is not mounted shows too.
        store.storage.read(OWNER_FILE)
        if not found["database"]:
            store.ownership.require()

    found = {"database": _fault(database)}
    return found | {"storage": _fault(storage), "broker": _fault(store.broker.check)}


def _fault(probe: Callable[[], object]) -> str | None:
    try:
        probe()
    except Exception as error:
        return str(error) or type(error).__name__
    return None
