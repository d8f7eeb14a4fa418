"""A mixture's past, a little at a time: the seatings around a sweep, and the rows at their tables.

Sweeps count from 0 here, as they are stored.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens.arrays import Array
from dirichlens.fitting.stored import DRAWS, SEATINGS
from dirichlens.mixture.checkpoint import Checkpoint, Draws
from dirichlens_store import artifacts, jobs
from dirichlens_store.store import Store
from dirichlens_store.tables import Progress

Seating = dict[str, Any]


class SweepPartition(NamedTuple):
    sweep: int
    tables: Array
    """Each modelled row's table id."""


def around(session: Session, job_id: str, sweep: int, *, before: int, after: int) -> list[Seating]:
    """In order, that many seatings up to and including `sweep`, and that many beyond it."""
    earlier = (seating for seating in _backwards(session, job_id, sweep) if seating["sweep"] <= sweep)
    later = (seating for seating in _forwards(session, job_id, sweep) if seating["sweep"] > sweep)
    return [*reversed(list(islice(earlier, before))), *islice(later, after)]


def _records(
    session: Session, job_id: str, *conditions: Any, order: Any, most: int | None = None
) -> list[int]:
    query = select(Progress.seq).where(Progress.job_id == job_id, Progress.name == SEATINGS, *conditions)
    return list(session.scalars(query.order_by(order).limit(most)))


def _read(session: Session, job_id: str, seq: int) -> list[Seating]:
    return list(session.get_one(Progress, (job_id, seq)).data[SEATINGS])


def _forwards(session: Session, job_id: str, sweep: int) -> Iterator[Seating]:
    for seq in _records(session, job_id, Progress.completed > sweep, order=Progress.seq):
        yield from _read(session, job_id, seq)


def _backwards(session: Session, job_id: str, sweep: int) -> Iterator[Seating]:
    holding = _records(session, job_id, Progress.completed > sweep, order=Progress.seq, most=1)
    for seq in holding + _records(session, job_id, Progress.completed <= sweep, order=Progress.seq.desc()):
        yield from reversed(_read(session, job_id, seq))


def nearest_partition(store: Store, job_id: str, chain: int, sweep: int) -> SweepPartition | None:
    """Rows' tables are stored only for the kept draws and for the chains' present state."""
    with store.read() as session:
        kept = [found for found in artifacts.of(session, job_id) if found.name.startswith(DRAWS)]
    # Each set of draws is named after the first sweep of its step.
    following = bisect_right([int(found.name.removeprefix(DRAWS)) for found in kept], sweep)
    partitions: list[SweepPartition] = []
    for found in kept[max(following - 2, 0) : following + 1]:
        draws = Draws.from_bytes(store.blobs.get(found.key))
        partitions += map(SweepPartition, draws.sweeps.tolist(), draws.ids[chain])
    if following == len(kept) and (checkpoint := jobs.read_checkpoint(store, job_id)):
        present = Checkpoint.from_bytes(checkpoint).current()
        partitions.append(SweepPartition(int(present.sweeps[0]), present.ids[chain, 0]))
    return min(partitions, key=lambda partition: abs(partition.sweep - sweep), default=None)
