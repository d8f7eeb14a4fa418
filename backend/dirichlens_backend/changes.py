"""Tells event streams when the rows that they show have changed.

One loop in each API process asks the database what is new, however many streams are open. With Redis it is
woken by each commit; without, it asks twenty times a second. Streams that need the same read share it.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from dirichlens_store import workers
from dirichlens_store.columns import now
from dirichlens_store.errors import Busy, Unavailable
from dirichlens_store.store import Store
from dirichlens_store.tables import Experiment, Job

Scope = Literal["job", "experiment", "list"]
Read = TypeVar("Read")

LATE_COMMIT_SECONDS = 60.0
"""A row's time is taken before its transaction commits, so every search for changes looks this far back."""
_TICK = 0.05
_PERIODS: dict[Scope, float] = {"job": 0, "experiment": 0.2, "list": 0.5}
_THOROUGH_PERIOD = 1.0
# Building these costs more than running them.
_NOW, _SINCE = select(now()), bindparam("since", type_=Job.updated_at.type)
_CHANGED = (
    select(Job.id, Job.experiment_id, Job.updated_at, Job.steps, Job.attempt, Job.state).where(
        Job.updated_at > _SINCE
    ),
    select(Experiment.id, Experiment.id, Experiment.updated_at).where(Experiment.updated_at > _SINCE),
)

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class Watch:
    """One stream's interest in a job, an experiment or the list of experiments."""

    scope: Scope
    id: str | None
    changed: set[str] = field(default_factory=set)
    """Ids of jobs and experiments that it has yet to send."""
    refresh: bool = False
    """Whether workers have come or gone, which changes what waiting jobs say."""
    woken: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class _News:
    rows: list[tuple[str, str | None]] = field(default_factory=list)
    """Changed jobs and experiments, each with its experiment's id."""
    workers: bool = False


class Changes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._watches: set[Watch] = set()
        self._reads: dict[Hashable, asyncio.Future[Any]] = {}
        self._announced = asyncio.Event()
        self._stamps: dict[str, tuple[Any, ...]] = {}
        self._experiments: set[str] = set()
        self._workers: set[str] = set()
        self._cursor: float | None = None
        self.closed = False

    @property
    def streams(self) -> int:
        return len(self._watches)

    def close(self) -> None:
        """End every stream. Safe to call from a signal handler."""
        self.closed = True

    @contextmanager
    def watch(self, scope: Scope, id: str | None = None) -> Iterator[Watch]:
        if self.streams >= (limit := self._store.settings.max_streams):
            raise Busy(f"{limit:,} event streams are open, which is the limit (DIRICHLENS_MAX_STREAMS).")
        watch = Watch(scope, id)
        self._watches.add(watch)
        try:
            yield watch
        finally:
            self._watches.remove(watch)

    async def read(self, function: Callable[..., Read], *arguments: Hashable) -> Read:
        """Call ``function(store, *arguments)`` on a thread, once for all who ask between two looks."""
        key = (function, *arguments)
        if key not in self._reads:
            self._reads[key] = asyncio.ensure_future(asyncio.to_thread(function, self._store, *arguments))
            # The streams that asked may all have gone by the time that it fails.
            self._reads[key].add_done_callback(lambda read: read.cancelled() or read.exception())
        return await asyncio.shield(self._reads[key])  # type: ignore[no-any-return]

    async def run(self) -> None:
        listening = asyncio.create_task(self._listen()) if self._store.broker.url else None
        due = dict.fromkeys((*_PERIODS, "thorough"), 0.0)
        while not self.closed:
            await asyncio.sleep(_TICK)
            if listening:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._announced.wait(), 4 * _TICK)
                self._announced.clear()
            if thorough := time.monotonic() >= due["thorough"]:
                due["thorough"] = time.monotonic() + _THOROUGH_PERIOD
            await self._gather(thorough)
            scopes = {scope for scope in _PERIODS if time.monotonic() >= due[scope]}
            for watch in self._watches:
                if watch.scope in scopes and (
                    watch.changed or watch.refresh or (thorough and watch.scope == "list")
                ):
                    due[watch.scope] = time.monotonic() + _PERIODS[watch.scope]
                    watch.woken.set()
        for watch in self._watches:
            watch.woken.set()
        if listening:
            listening.cancel()

    async def _gather(self, thorough: bool) -> None:
        news = _News()
        if self._watches:
            watched = {watch.id for watch in self._watches if watch.id} if thorough else None
            try:
                news = await asyncio.to_thread(self._look, watched)
            except Unavailable:
                pass
            except Exception:
                logger.exception("Looking for changes failed.")
        else:
            self._cursor = None
        self._reads.clear()
        by_topic: dict[tuple[Scope, str | None], set[str]] = {}
        for id, experiment_id in news.rows:
            by_topic.setdefault(("job", id), set()).add(id)
            if experiment_id is not None:
                by_topic.setdefault(("experiment", experiment_id), set()).add(id)
                by_topic.setdefault(("list", None), set()).add(experiment_id)
        for watch in self._watches:
            watch.changed.update(by_topic.get((watch.scope, watch.id), ()))
            watch.refresh |= news.workers

    def _look(self, watched: set[str] | None) -> _News:
        """What is new. Given the `watched` ids, also late commits, deletions and changes of workers."""
        news = _News()
        with self._store.read() as session:
            cursor = session.execute(_NOW).scalar_one()
            since = (self._cursor or cursor) - (1 if watched is None else LATE_COMMIT_SECONDS)
            stamps = {
                row[0]: tuple(row)
                for query in _CHANGED
                for row in session.connection().execute(query, {"since": since})
            }
            news.rows = [(id, stamp[1]) for id, stamp in stamps.items() if self._stamps.get(id) != stamp]
            if watched is None:
                self._stamps.update(stamps)
            else:
                self._look_further(session, watched, news)
                self._stamps = stamps
        self._cursor = cursor
        return news

    def _look_further(self, session: Session, watched: set[str], news: _News) -> None:
        experiments = set(session.scalars(select(Experiment.id)))
        jobs = set(session.scalars(select(Job.id).where(Job.id.in_(watched))))
        known = self._experiments | {stamp[1] for stamp in self._stamps.values() if stamp[1]}
        news.rows += [(id, id) for id in (known | watched) - experiments - jobs]
        alive = {worker.id for worker in workers.alive(session, self._store.settings)}
        news.workers = alive != self._workers
        self._experiments, self._workers = experiments, alive

    async def _listen(self) -> None:
        from redis import RedisError
        from redis.asyncio import Redis

        broker = self._store.broker
        while True:
            with suppress(RedisError, OSError):
                async with Redis.from_url(str(broker.url)) as redis, redis.pubsub() as channel:
                    await channel.subscribe(broker.channel)
                    async for _ in channel.listen():
                        self._announced.set()
            await asyncio.sleep(1)
