"""Which rows of a long table a page shows."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Query
from sqlalchemy import Select
from sqlalchemy.orm import Session

from dirichlens_store import rows
from dirichlens_store.tables import Base

Row = TypeVar("Row", bound=Base)
PageNumber = Annotated[int, Query(ge=1, le=10**9)]


@dataclass(frozen=True)
class Pages:
    number: int
    size: int
    total: int
    parameter: str = "page"
    """The query parameter that holds `number`."""

    @property
    def offset(self) -> int:
        return (self.number - 1) * self.size

    @property
    def count(self) -> int:
        return max(-(-self.total // self.size), 1)


def paged(
    session: Session, query: Select[Row], number: int, size: int, parameter: str = "page"
) -> tuple[list[Row], Pages]:
    """One page of an ordered query: the last, if the rows have since become too few for page `number`."""
    found, total = rows.page(session, query, size, (number - 1) * size)
    pages = Pages(number, size, total, parameter)
    return (found, pages) if number <= pages.count else paged(session, query, pages.count, size, parameter)
