"""Users' own metrics, such as the loss, at positions on an experiment's axis.

One that is logged at every step has millions of values, so they are written in bulk and read in pages.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import Annotated, Any

from pydantic import ConfigDict, Field, with_config
from sqlalchemy import ColumnElement, ScalarSelect, select, tuple_
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from dirichlens_store import rows
from dirichlens_store.columns import Words
from dirichlens_store.store import Store
from dirichlens_store.tables import Experiment, Metric

Name = Annotated[str, Field(min_length=1, max_length=200)]
Condition = Annotated[str, Field(max_length=200)]
Copy = Annotated[int, Field(ge=0, lt=2**53)]


@with_config(ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True))
class MetricValue(TypedDict):
    name: Name
    condition: Condition
    copy: Copy
    position: float
    value: float | None
    """Null where it was not a finite number."""


COLUMNS = tuple(MetricValue.__annotations__)
Value = tuple[str, str, int, float, float | None]
"""The same, in the order of `COLUMNS`."""

PAGE = 10_000
_WRITTEN_AT_ONCE = 500
_PLACE = (Metric.name, Metric.condition, Metric.copy, Metric.position)


def record(session: Session, experiment_id: str, values: Iterable[Value]) -> None:
    """A value replaces an earlier one in the same place, as after a restart from a checkpoint."""
    # SQLAlchemy takes several times as long to prepare each row as the database takes to store it.
    connection, remaining = session.connection(), iter(values)
    marks = f"({', '.join(['?' if connection.dialect.paramstyle == 'qmark' else '%s'] * (1 + len(COLUMNS)))})"
    storable = cache(partial(Words().process_bind_param, dialect=connection.dialect))
    # PostgreSQL refuses a statement that names one place twice.
    while batch := {
        (experiment_id, storable(name), storable(condition), copy, position): value
        for name, condition, copy, position, value in islice(remaining, _WRITTEN_AT_ONCE)
    }:
        cells: list[Any] = []
        for place, value in batch.items():
            cells += (*place, value)
        connection.exec_driver_sql(
            f"INSERT INTO metrics (experiment_id, {', '.join(COLUMNS)}) "
            f"VALUES {', '.join([marks] * len(batch))} "
            f"ON CONFLICT (experiment_id, {', '.join(COLUMNS[:-1])}) DO UPDATE SET value = excluded.value",
            tuple(cells),
        )


def pages(store: Store, experiment_id: str, name: str | None = None) -> Iterator[list[Value]]:
    """All values, or those of one metric, by name, run and position. Only the last page may be empty.

    No transaction lasts from one page to the next, so a slow reader holds nothing up.
    """
    known = [] if name is None else [Metric.name == name]
    order = _PLACE[len(known) :]
    query = select(*_PLACE, Metric.value).where(Metric.experiment_id == experiment_id, *known)
    query = rest = query.order_by(*order).limit(PAGE)
    while True:
        with store.read() as session:
            page: list[Any] = list(map(tuple, session.connection().execute(rest).all()))
            # A deletion meanwhile must not look like the end of the values.
            rows.one(session, Experiment, experiment_id)
        yield page
        if len(page) < PAGE:
            return
        rest = query.where(tuple_(*order) > page[-1][len(known) : -1])


def names(session: Session, experiment_ids: Sequence[str]) -> dict[str, list[str]]:
    """The metrics of each experiment. It jumps from name to name, where DISTINCT would read every value."""

    def first(*conditions: ColumnElement[bool]) -> ScalarSelect[str]:
        return select(Metric.name).where(*conditions).order_by(Metric.name).limit(1).scalar_subquery()

    start = select(Experiment.id, first(Metric.experiment_id == Experiment.id).label("name"))
    found = start.where(Experiment.id.in_(experiment_ids)).cte(recursive=True)
    following = first(Metric.experiment_id == found.c.id, Metric.name > found.c.name)
    found = found.union_all(select(found.c.id, following).where(found.c.name.is_not(None)))
    logged = defaultdict(list)
    for id, name in session.execute(select(found).where(found.c.name.is_not(None)).order_by(found.c.name)):
        logged[id].append(name)
    return logged
