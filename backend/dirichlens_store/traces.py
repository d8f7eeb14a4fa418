"""An analysis's traces so far, gathered from its progress records and kept for the next request."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from sqlalchemy import select

from dirichlens.arrays import Floats
from dirichlens_store import analyses
from dirichlens_store.kinds import kind_named
from dirichlens_store.kinds.declaration import Tracing
from dirichlens_store.store import Store
from dirichlens_store.tables import Job, Progress

_CACHE_BYTES = 2**27
_RECORDS_WORTH_PARSING = 20


class Traces(NamedTuple):
    seq: int
    """They hold every step in the progress records up to this one."""
    values: Mapping[str, Floats]
    """Runs x steps of each. Callers share the arrays, and must not change them."""


def _room(traces: Traces) -> int:
    """Even the smallest counts for something, and the largest still fits alone."""
    return min(2**19 + sum(array.nbytes for array in traces.values.values()), _CACHE_BYTES)


_cache: LRUCache[str, Traces] = LRUCache(_CACHE_BYTES, getsizeof=_room)
_cache_lock = threading.Lock()
_readers = [threading.Lock() for _ in range(16)]


def so_far(store: Store, job: Job) -> Traces:
    """Only the records that are new since the last call are read and parsed."""
    kind = kind_named(job.kind)
    assert kind.tracing is not None, "callers have checked the kind"
    # A page asks for several plots at once, and all but the first should find the work done.
    with _readers[hash(job.id) % len(_readers)]:
        with _cache_lock:
            known = _cache.get(job.id)
        if known is None:
            runs = kind.tracing.runs(kind.options.checked(**job.options))
            known = Traces(0, dict.fromkeys(kind.tracing.names, np.empty((runs, 0))))
        latest = _caught_up(store, job.id, kind.tracing, known)
        with _cache_lock:
            _cache[job.id] = latest
        return latest


def _caught_up(store: Store, job_id: str, tracing: Tracing[Any], known: Traces) -> Traces:
    with store.read() as session:
        job = analyses.get(session, job_id)
        if job.seq <= known.seq:
            return known
        if tracing.in_checkpoint and job.checkpoint and job.seq - known.seq > _RECORDS_WORTH_PARSING:
            # Unless a worker has just replaced it.
            with suppress(FileNotFoundError):
                saved = tracing.in_checkpoint(store.storage.read(job.checkpoint))
                return Traces(job.seq, _joined([saved], tracing.names))
        new = select(Progress.data).where(
            Progress.job_id == job_id,
            Progress.name == tracing.record,
            Progress.seq > known.seq,
            Progress.seq <= job.seq,
        )
        # A few at a time: as Python floats a long run's records would take ten times the memory.
        parts = [
            {name: np.array(values, np.float64) for name, values in data.items() if isinstance(values, list)}
            for data in session.scalars(new.order_by(Progress.seq).execution_options(yield_per=20))
        ]
    return Traces(job.seq, _joined([known.values, *parts], tracing.names))


def _joined(parts: Sequence[Mapping[str, Floats]], always: Sequence[str]) -> dict[str, Floats]:
    """What an older version recorded lacks the newer traces, which are NaN there."""
    blanks = [np.full_like(next(iter(part.values())), np.nan) for part in parts]
    return {
        name: np.hstack([part.get(name, blank) for part, blank in zip(parts, blanks, strict=True)])
        for name in dict.fromkeys([*always, *(name for part in parts for name in part)])
    }
