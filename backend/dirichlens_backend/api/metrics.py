"""Users' own metrics, such as the loss, which are drawn on the axis of an experiment's curves."""

from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import Field
from pydantic_core import to_json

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
    condition: metrics.Condition = ""
    copy_number: metrics.Copy = Field(0, alias="copy")
    """Which of the condition's repeated runs this is."""


class Metrics(ApiModel):
    metrics: list[MetricValue]


@router.post("", status_code=201)
def add_metrics(store: StoreDep, id: str, body: NewMetrics) -> Metrics:
    """A value replaces an earlier one of the same name, run and position, so a request can be sent again."""
    values = [
        (name, body.condition, body.copy_number, body.position, value) for name, value in body.values.items()
    ]
    with store.write() as session:
        experiments.get(session, id).updated_at = now()
        metrics.record(session, id, values)
    return Metrics.model_validate({"metrics": _named(values)})


@router.get("", response_model=Metrics)
def list_metrics(
    store: StoreDep, id: str, name: Annotated[str | None, Query(description="By default all metrics.")] = None
) -> StreamingResponse:
    """Every value, by name, run and position. The answer is sent as it is read, however long it is."""
    pages = metrics.pages(store, id, name)
    # A refusal must come before the answer begins.
    first = next(pages)

    def parts() -> Iterator[bytes]:
        yield b'{"metrics":' + to_json(_named(first))[:-1]
        for page in filter(None, pages):
            yield b"," + to_json(_named(page))[1:-1]
        yield b"]}"

    return StreamingResponse(parts(), media_type="application/json")


def _named(values: list[metrics.Value]) -> list[dict[str, Any]]:
    return [dict(zip(metrics.COLUMNS, each, strict=True)) for each in values]
