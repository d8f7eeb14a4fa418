"""Users' own metrics, such as the loss, at positions on an experiment's axis."""

from collections.abc import Iterable

from pydantic import ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens_store.database import upsert
from dirichlens_store.tables import Metric
from dirichlens_store.views import ApiModel


class MetricValue(ApiModel):
    model_config = ConfigDict(serialize_by_alias=True, from_attributes=True, allow_inf_nan=False)
    name: str = Field(min_length=1, max_length=200)
    condition: str = Field(max_length=200)
    copy_number: int = Field(alias="copy", ge=0, lt=2**53)
    position: float
    value: float | None
    """Null where it was not a finite number."""


def record(session: Session, experiment_id: str, values: Iterable[MetricValue]) -> None:
    """A value replaces an earlier one in the same place, as after a restart from a checkpoint."""
    for each in values:
        row = upsert(session, Metric).values(experiment_id=experiment_id, **each.model_dump())
        place = list(Metric.__table__.primary_key)
        session.execute(row.on_conflict_do_update(index_elements=place, set_={"value": each.value}))


def of(session: Session, experiment_id: str, name: str | None = None) -> list[MetricValue]:
    query = select(Metric).filter_by(experiment_id=experiment_id).order_by(*Metric.__table__.primary_key)
    found = session.scalars(query if name is None else query.filter_by(name=name))
    return list(map(MetricValue.model_validate, found))
