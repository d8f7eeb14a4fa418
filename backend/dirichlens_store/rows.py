"""Finding one row, or one page of rows."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from dirichlens_store.errors import NotFound
from dirichlens_store.tables import Base

Row = TypeVar("Row", bound=Base)


def one(session: Session, table: type[Row], id: str, *, lock: bool = False) -> Row:
    row = session.get(table, id, with_for_update=lock or None, populate_existing=lock)
    if row is None:
        raise NotFound(f"There is no {table.__name__.lower()} {id!r}.")
    return row


def page(session: Session, query: Select[Row], limit: int, offset: int) -> tuple[list[Row], int]:
    """Some rows of an ordered query, and the count of all."""
    total = session.scalar(query.with_only_columns(func.count(), maintain_column_froms=True).order_by(None))
    # Sorting the ids alone is several times faster than sorting whole rows.
    table = query.column_descriptions[0]["entity"]
    wanted = session.scalars(query.with_only_columns(table.id).limit(limit).offset(offset)).all()
    return in_order(session, table, wanted), total or 0


def in_order(session: Session, table: Any, ids: Sequence[str]) -> list[Any]:
    """The rows with these ids that still exist."""
    found = {row.id: row for row in session.scalars(select(table).where(table.id.in_(ids)))}
    return [found[id] for id in ids if id in found]


def ordering(sort: str, columns: Mapping[str, Any]) -> Any:
    """The ORDER BY term for a name in `columns`, descending if a minus sign leads it."""
    column = columns[sort.removeprefix("-")]
    return column.desc() if sort.startswith("-") else column.asc()
