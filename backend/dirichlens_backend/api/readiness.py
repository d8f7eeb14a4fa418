"""Whether this process can do its work, for load balancers and health checks."""

import logging
from typing import Literal

from fastapi import APIRouter, FastAPI, Request

from dirichlens_backend.shared_answer import SharedAnswer
from dirichlens_store import readiness
from dirichlens_store.errors import Unavailable
from dirichlens_store.store import Store
from dirichlens_store.views import ApiModel

router = APIRouter(tags=["server"])

logger = logging.getLogger(__name__)


class Readiness(ApiModel):
    status: Literal["ok", "degraded"]
    """It is degraded while the broker is down: requests succeed, but new work may wait."""


def install(app: FastAPI) -> None:
    app.state.parts = SharedAnswer(lambda: _parts(app.state.store))


def _parts(store: Store) -> dict[str, bool]:
    faults = readiness.faults(store)
    for part, fault in faults.items():
        if fault:
            logger.warning("The %s failed its check: %s", part, fault)
    return {part: fault is None for part, fault in faults.items()}


async def answering(request: Request) -> dict[str, bool]:
    parts: dict[str, bool] = await request.app.state.parts.get(1.0)
    return parts


@router.get("/ready")
async def ready(request: Request) -> Readiness:
    """Answers 503 while the database or the storage cannot be reached."""
    parts = await answering(request)
    # Anyone may ask, so the causes, which name hosts, go only to the log.
    if down := [part for part in ("database", "storage") if not parts[part]]:
        raise Unavailable(f"Not answering: the {' and the '.join(down)}.")
    return Readiness(status="ok" if parts["broker"] else "degraded")
