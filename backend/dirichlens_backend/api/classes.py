"""What a per-class analysis says about each row."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from dirichlens_backend.dependencies import Count, StoreDep
from dirichlens_store import analyses
from dirichlens_store.kinds.mixture import CLASSES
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
    result, wanted = analyses.result(store, id, CLASSES), slice(offset, offset + limit)
    scores, labels = result.log_density, result.user_labels
    return LogDensities(
        total=len(scores), log_density=scores[wanted].tolist(), labels=labels[wanted].tolist()
    )
