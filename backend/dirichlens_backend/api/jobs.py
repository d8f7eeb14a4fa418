"""Jobs of every kind, analyses included: their state, their progress records and their files."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens_backend.dependencies import Count, Paging, StoreDep
from dirichlens_store import artifacts, jobs, progress, rows, workers
from dirichlens_store.store import Store
from dirichlens_store.tables import Job, State
from dirichlens_store.views import ApiModel, JobView, Page

router = APIRouter(prefix="/jobs", tags=["jobs"])

_SHOWN_INLINE = ("image/png", "image/jpeg", "application/json")


class ProgressRecord(ApiModel):
    seq: int
    name: str
    data: dict[str, Any]


class ProgressRecords(ApiModel):
    items: list[ProgressRecord]
    seq: int
    """Pass this as `after` for the records that follow."""


class File(ApiModel):
    name: str
    media_type: str
    size: int


class Files(ApiModel):
    items: list[File]


@router.get("")
def list_jobs(
    store: StoreDep,
    paging: Paging,
    experiment_id: str | None = None,
    state: State | None = None,
    kind: str | None = None,
) -> Page[JobView]:
    """Oldest first."""
    wanted = {"experiment_id": experiment_id, "state": state, "kind": kind}
    query = select(Job).filter_by(**{name: value for name, value in wanted.items() if value is not None})
    with store.read() as session:
        found, total = rows.page(session, query.order_by(Job.created_at, Job.id), **vars(paging))
        alive = workers.alive(session, store.settings)
    return Page(items=[JobView.of(job, alive) for job in found], total=total, **vars(paging))


@router.get("/{id}")
def get_job(store: StoreDep, id: str) -> JobView:
    with store.read() as session:
        return JobView.of(jobs.get(session, id), workers.alive(session, store.settings))


@router.post("/{id}/pause")
def pause_job(store: StoreDep, id: str) -> JobView:
    return _steer(store, id, jobs.pause)


@router.post("/{id}/resume")
def resume_job(store: StoreDep, id: str) -> JobView:
    """Carry on from the last checkpoint, after a pause, a failure or a cancellation."""
    return _steer(store, id, jobs.resume)


@router.post("/{id}/cancel")
def cancel_job(store: StoreDep, id: str) -> JobView:
    return _steer(store, id, jobs.cancel)


def _steer(store: Store, id: str, act: Callable[[Session, Job], None]) -> JobView:
    with store.write() as session:
        job = jobs.get(session, id, lock=True)
        act(session, job)
        return JobView.of(job, workers.alive(session, store.settings))


@router.get("/{id}/progress")
def list_progress(
    store: StoreDep,
    id: str,
    after: Count = 0,
    name: str | None = None,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> ProgressRecords:
    """What the job has reported, in order: a network's losses, say, or a chain's sweeps."""
    with store.read() as session:
        jobs.get(session, id)
        found = progress.rows(session, id, name=name, after=after, limit=limit)
    return ProgressRecords(
        items=[ProgressRecord.model_validate(row) for row in found], seq=found[-1].seq if found else after
    )


@router.get("/{id}/artifacts")
def list_artifacts(store: StoreDep, id: str) -> Files:
    with store.read() as session:
        jobs.get(session, id)
        return Files(items=[File.model_validate(artifact) for artifact in artifacts.of(session, id)])


@router.get(
    "/{id}/artifacts/{name:path}", response_class=FileResponse, responses={200: {"content": {"*/*": {}}}}
)
def get_artifact(store: StoreDep, id: str, name: str) -> FileResponse:
    """One of the job's files, such as a grid of decoded images."""
    with store.read() as session:
        artifact = artifacts.get(session, id, name)
    return FileResponse(
        store.blobs.path(artifact.key),
        media_type=artifact.media_type,
        filename=name.replace("/", "-"),
        content_disposition_type="inline" if artifact.media_type in _SHOWN_INLINE else "attachment",
        headers={"ETag": f'"{artifact.key}"', "X-Content-Type-Options": "nosniff"},
    )
