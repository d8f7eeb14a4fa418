"""Reading what a mixture analysis has stored: traces, seatings and the finished fit."""

import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from sqlalchemy import select

from dirichlens.arrays import Array, Floats
from dirichlens.mixture.checkpoint import Checkpoint
from dirichlens_store import analyses, artifacts, progress
from dirichlens_store.errors import Conflict
from dirichlens_store.store import Store
from dirichlens_store.tables import Job, Progress

if TYPE_CHECKING:
    from dirichlens.fitting.fit import Fit

TRACE, SEATINGS = "trace", "seatings"
PREPARED, DRAWS, FIT = "prepared", "draws/", "fit"
TRACE_NAMES = (
    "components",
    "alpha",
    "log_joint",
    "relative_entropy",
    "moved",
    "splits",
    "merges",
    "proposals",
)
_COUNTS = ("components", "splits", "merges", "proposals")

_CACHE_BYTES = 2**27
_CACHE_ENTRIES = 256
_RECORDS_WORTH_PARSING = 20


@dataclass(frozen=True)
class Traces:
    seq: int = 0
    """They hold every sweep in the progress records up to this one."""
    values: dict[str, Floats] = field(default_factory=dict)


_cache: OrderedDict[str, Traces] = OrderedDict()
_cache_lock = threading.Lock()
_readers = [threading.Lock() for _ in range(16)]


def as_published(name: str, values: Floats) -> Array:
    """Some of a trace as JSON should show it: counts are whole numbers."""
    return values.astype(np.int64) if name in _COUNTS else values


def require(job: Job) -> Job:
    if job.kind != "mixture":
        raise Conflict(f"This is a {job.kind} analysis, and only a mixture has that.")
    return job


def traces_so_far(store: Store, job_id: str) -> Traces:
    """Only the records that are new since the last call are read and parsed."""
    # A page asks for several plots at once, and all but the first should find the work done.
    with _readers[hash(job_id) % len(_readers)]:
        return _remember(job_id, _caught_up(store, job_id, _cache.get(job_id, Traces())))


def _caught_up(store: Store, job_id: str, known: Traces) -> Traces:
    with store.read() as session:
        job = require(analyses.get(session, job_id))
        if known.values and job.seq <= known.seq:
            return known
        if job.checkpoint and job.seq - known.seq > _RECORDS_WORTH_PARSING:
            # The checkpoint has the same traces as arrays, unless a worker has just replaced it.
            with suppress(FileNotFoundError):
                saved = Checkpoint.from_bytes(store.storage.read(job.checkpoint)).trace
                return Traces(job.seq, {name: saved[name] for name in TRACE_NAMES})
        parts = {name: [known.values.get(name, np.empty((job.options["chains"], 0)))] for name in TRACE_NAMES}
        new = select(Progress.data).where(
            Progress.job_id == job_id,
            Progress.name == TRACE,
            Progress.seq > known.seq,
            Progress.seq <= job.seq,
        )
        # A few at a time: as Python floats a long run's records would take ten times the memory.
        for data in session.scalars(new.order_by(Progress.seq).execution_options(yield_per=20)):
            for name, arrays in parts.items():
                arrays.append(np.array(data[name], np.float64))
    return Traces(job.seq, {name: np.hstack(arrays) for name, arrays in parts.items()})


def _remember(job_id: str, latest: Traces) -> Traces:
    with _cache_lock:
        _cache[job_id] = latest
        _cache.move_to_end(job_id)
        while len(_cache) > 1 and (len(_cache) > _CACHE_ENTRIES or _cached_bytes() > _CACHE_BYTES):
            _cache.popitem(last=False)
    return latest


def _cached_bytes() -> int:
    return sum(array.nbytes for kept in _cache.values() for array in kept.values.values())


def traces(store: Store, job_id: str) -> dict[str, Floats]:
    """Each trace as chains x sweeps. Callers share the arrays, and must not change them."""
    return dict(traces_so_far(store, job_id).values)


def seatings(store: Store, job_id: str) -> list[dict[str, Any]]:
    with store.read() as session:
        require(analyses.get(session, job_id))
        return [
            seating for row in progress.rows(session, job_id, name=SEATINGS) for seating in row.data[SEATINGS]
        ]


def fit(store: Store, job_id: str) -> "Fit":
    with store.read() as session:
        job = require(analyses.get(session, job_id))
        if job.state != "done":
            raise Conflict(f"This analysis is {job.state}. Its result exists once it is done.")
        key = artifacts.get(session, job_id, FIT).key
    return _load(store, key)


@lru_cache(maxsize=2)
def _load(store: Store, key: str) -> "Fit":
    from dirichlens.fitting.fit import Fit

    return Fit.from_bytes(store.blobs.get(key))
