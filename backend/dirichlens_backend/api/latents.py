"""What a Gaussian-process analysis has found, beyond its summary: traces, and each row's latent."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import ConfigDict, Field

from dirichlens_backend.dependencies import Count, StoreDep
from dirichlens_store import analyses, traces
from dirichlens_store.kinds.gp import GP_KINDS
from dirichlens_store.views import ApiModel

router = APIRouter(prefix="/analyses/{id}", tags=["Gaussian processes"])


class BoundTraces(ApiModel):
    """Each trace has one list for each restart, with a value for each step."""

    model_config = ConfigDict(extra="allow")
    seq: int
    """Open the event stream with this as `after` to get the steps that follow, as `bound` events."""
    bound: list[list[float]]
    """In nats per row. With minibatches it is an estimate, and a little high."""
    effective_dimension: list[list[float]] = Field(default_factory=list)
    group_count: list[list[int]] = Field(default_factory=list)


class Latents(ApiModel):
    total: int
    mean: list[list[float]]
    """Rows x latent dimensions, most relevant first."""
    variance: list[list[float]]


@router.get("/bound")
def get_bound(store: StoreDep, id: str) -> BoundTraces:
    """The bound against steps so far, and the measure that is traced beside it."""
    with store.read() as session:
        job = analyses.get(session, id, *GP_KINDS)
    seq, found = traces.so_far(store, job)
    return BoundTraces(seq=seq, **{name: values.tolist() for name, values in found.items()})


@router.get("/latents")
def get_latents(
    store: StoreDep, id: str, offset: Count = 0, limit: Annotated[int, Query(ge=1, le=100_000)] = 10_000
) -> Latents:
    """Each row's posterior in the latent space of a finished analysis."""
    fit, wanted = analyses.result(store, id, *GP_KINDS), slice(offset, offset + limit)
    return Latents(
        total=len(fit.latent_mean),
        mean=fit.latent_mean[wanted].tolist(),
        variance=fit.latent_variance[wanted].tolist(),
    )
