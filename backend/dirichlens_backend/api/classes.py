"""What a per-class analysis says about each row."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from dirichlens_backend.dependencies import Count, StoreDep
from dirichlens_store import analyses
from dirichlens_store.errors import Conflict
from dirichlens_store.kinds.classes import class_fit
from dirichlens_store.views import ApiModel

router = APIRouter(prefix="/analyses/{id}", tags=["classes"])


class LogDensities(ApiModel):
    total: int
    log_density: list[float | None]
    """In the order of the representation's rows. It is null where the row's class was left out."""
    labels: list[Any]


@router.get("/log-density")
def get_log_density(
    store: StoreDep, id: str, offset: Count = 0, limit: Annotated[int, Query(ge=1, le=10**6)] = 100_000
) -> LogDensities:
    """Each row's log density under the mixture of its own class."""
    with store.read() as session:
        job = analyses.get(session, id)
        if job.kind != "classes" or job.state != "done":
            raise Conflict(
                f"This {job.kind} analysis is {job.state}; only a finished per-class one has this."
            )
    result, wanted = class_fit(store, job), slice(offset, offset + limit)
    scores, labels = result.log_density, result.user_labels
    return LogDensities(
        total=len(scores), log_density=scores[wanted].tolist(), labels=labels[wanted].tolist()
    )
