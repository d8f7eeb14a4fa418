"""The server itself: whether it is up, its workers, and its limits."""

from typing import Literal

from fastapi import APIRouter, Request

from dirichlens_backend.dependencies import StoreDep
from dirichlens_store.queues import Workers, queues_and_workers
from dirichlens_store.views import ApiModel

router = APIRouter(tags=["server"])


class Health(ApiModel):
    status: Literal["ok"]
    version: str


@router.get("/health")
async def health(request: Request) -> Health:
    """Answers as long as this process is serving, whatever the state of the database."""
    return Health(status="ok", version=request.app.version)


@router.get("/workers")
def list_workers(store: StoreDep) -> Workers:
    """The workers that are alive, and how many jobs are in each queue."""
    with store.read() as session:
        return queues_and_workers(session, store.settings)


@router.get("/limits")
async def get_limits(store: StoreDep) -> dict[str, int]:
    """The limits beyond which a request is refused, by the names of their settings."""
    return {
        name: value for name, value in store.settings if name.startswith("max_") and name != "max_crashes"
    }
