"""Users' own metrics, such as the loss, which are drawn on the axis of an experiment's curves."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from dirichlens.options import Options
from dirichlens_backend.dependencies import Name, StoreDep
from dirichlens_store import experiments, metrics
from dirichlens_store.columns import now
from dirichlens_store.metrics import MetricValue
from dirichlens_store.settings import MIB
from dirichlens_store.views import ApiModel

router = APIRouter(prefix="/experiments/{id}/metrics", tags=["experiments"], max_body_size=MIB)


class NewMetrics(Options):
    position: Annotated[float, Field(ge=-1e15, le=1e15)]
    """The epoch, or whatever else the experiment's curves run over."""
    values: dict[Name, float | None] = Field(min_length=1, max_length=100)
    """By name. Null marks one that is not a finite number."""
    condition: Annotated[str, Field(max_length=200)] = ""
    copy_number: int = Field(0, alias="copy", ge=0, lt=2**53)
    """Which of the condition's repeated runs this is."""


class Metrics(ApiModel):
    metrics: list[MetricValue]


@router.post("", status_code=201)
def add_metrics(store: StoreDep, id: str, body: NewMetrics) -> Metrics:
    """A value replaces an earlier one of the same name, run and position, so a request can be sent again."""
    place = body.model_dump(by_alias=True, exclude={"values"})
    values = [MetricValue(name=name, value=value, **place) for name, value in body.values.items()]
    with store.write() as session:
        experiments.get(session, id).updated_at = now()
        metrics.record(session, id, values)
    return Metrics(metrics=values)


@router.get("")
def list_metrics(store: StoreDep, id: str) -> Metrics:
    with store.read() as session:
        experiments.get(session, id)
        return Metrics(metrics=metrics.of(session, id))
