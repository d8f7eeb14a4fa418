"""Server-sent events for an analysis, an experiment and the list of experiments."""

import asyncio
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from sqlalchemy.orm import Session

from dirichlens_backend import snapshots
from dirichlens_backend.changes import Changes, Scope, Watch
from dirichlens_backend.dependencies import StoreDep
from dirichlens_store import analyses, experiments
from dirichlens_store.errors import NotFound, Unavailable
from dirichlens_store.store import Store

router = APIRouter(tags=["events"])

Read = TypeVar("Read")
Follow = Annotated[
    bool, Query(description="Stay open after the end, in case the work is resumed or extended.")
]
_RECONNECT = ServerSentEvent(comment="open", retry=1000)


class _Stream:
    def __init__(self, changes: Changes, watch: Watch) -> None:
        self._changes, self._watch = changes, watch

    async def read(self, function: Callable[..., Read], *arguments: Hashable) -> Read:
        """Read through an outage, which the client then sees only as a pause."""
        while not self._changes.closed:
            with suppress(Unavailable):
                return await self._changes.read(function, *arguments)
            await asyncio.sleep(0.5)
        raise _Closed

    async def changed(self) -> frozenset[str] | None:
        """Wait for the ids that have changed. None means that any may have."""
        watch = self._watch
        if not self._changes.closed:
            await watch.woken.wait()
        if self._changes.closed:
            raise _Closed
        ids = None if watch.refresh and watch.scope != "list" else frozenset(watch.changed)
        watch.woken.clear()
        watch.changed.clear()
        watch.refresh = False
        return ids


class _Closed(Exception):
    """The server is shutting down."""


async def _position(
    after: Annotated[int, Query(ge=0, lt=2**53, description="The id of the last event that you have.")] = 0,
    last_event_id: Annotated[int | None, Header(ge=0, lt=2**53)] = None,
) -> int:
    return after if last_event_id is None else last_event_id


def _stream_of(scope: Scope, get: Callable[[Session, str], object]) -> Any:
    """A dependency, because a 404 or a 429 must be raised before the response starts."""

    def find(store: Store, id: str) -> None:
        with store.read() as session:
            get(session, id)

    async def watch(request: Request, store: StoreDep, id: str) -> AsyncIterator[_Stream]:
        with request.app.state.changes.watch(scope, id) as interest:
            await run_in_threadpool(find, store, id)
            yield _Stream(request.app.state.changes, interest)

    return Depends(watch)


async def _of_list(request: Request) -> AsyncIterator[_Stream]:
    with request.app.state.changes.watch("list") as watch:
        yield _Stream(request.app.state.changes, watch)


Position = Annotated[int, Depends(_position)]


@router.get("/analyses/{id}/events", response_class=EventSourceResponse)
async def analysis_events(
    id: str,
    stream: Annotated[_Stream, _stream_of("job", analyses.get)],
    after: Position,
    follow: Follow = False,
) -> AsyncIterator[ServerSentEvent]:
    """Follow an analysis.

    `state` carries the analysis, first and then on each change. Each progress record comes exactly once,
    as an event of its own name (`trace` and `seatings` for a mixture) whose id is its number. `end` follows
    the last record of an analysis that is done, failed or cancelled; `deleted` ends the stream too.
    """
    yield _RECONNECT
    shown = ended = None
    try:
        while True:
            snapshot = await stream.read(snapshots.analysis, id, after)
            if shown is None:
                yield (shown := snapshot.state)
            for event in snapshot.records:
                yield event
            after = snapshot.seq
            if snapshot.more:
                continue
            if snapshot.state != shown:
                yield (shown := snapshot.state)
            if snapshot.end and ended != snapshot.attempt:
                ended = snapshot.attempt
                yield snapshot.end
                if not follow:
                    return
            await stream.changed()
    except NotFound:
        yield snapshots.deleted(id)
    except _Closed:
        return


@router.get("/experiments/{id}/events", response_class=EventSourceResponse)
async def experiment_events(
    id: str,
    stream: Annotated[_Stream, _stream_of("experiment", experiments.get)],
    after: Position,
    follow: Follow = False,
) -> AsyncIterator[ServerSentEvent]:
    """Follow an experiment.

    `analysis`, `job` and `experiment` each carry one whole object, which replaces any earlier one with its
    id. The stream starts with all of them, or on resuming with those that may have changed. `deleted` carries
    an id. `end` comes when no job is queued, running or paused.
    """
    yield _RECONNECT
    changed: frozenset[str] | None = None
    known: frozenset[str] = frozenset()
    ended = False
    try:
        while True:
            snapshot = await stream.read(snapshots.experiment, id, changed, after)
            if snapshot.ids is not None:
                for gone in known - snapshot.ids:
                    yield snapshots.deleted(gone)
            known = known | (changed or set()) - {id} if snapshot.ids is None else snapshot.ids
            for event in snapshot.events:
                yield event
            if snapshot.end and not ended:
                yield snapshot.end
                if not follow:
                    return
            ended = snapshot.end is not None
            changed, after = await stream.changed(), snapshot.position
    except NotFound:
        yield snapshots.deleted(id)
    except _Closed:
        return


@router.get("/events", response_class=EventSourceResponse)
async def list_events(
    stream: Annotated[_Stream, Depends(_of_list)], after: Position
) -> AsyncIterator[ServerSentEvent]:
    """Follow the list of experiments.

    `experiment` carries one that is new or changed, `deleted` an id, and `workers` the workers and queues.
    """
    yield _RECONNECT
    changed: frozenset[str] | None = None
    shown = None
    with suppress(_Closed):
        while True:
            events, workers = await stream.read(
                snapshots.experiment_list, changed, after if changed is None else 0
            )
            for event in events:
                yield event
            if workers.raw_data != shown:
                shown = workers.raw_data
                yield workers
            changed = await stream.changed()
