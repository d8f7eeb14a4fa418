"""Reading what a mixture analysis has stored."""

from functools import lru_cache
from typing import Any

from dirichlens.fitting.comparison import Scored
from dirichlens.fitting.fit import Fit
from dirichlens.fitting.held_out import HeldOut
from dirichlens.fitting.stored import FOLDS, SEATINGS
from dirichlens_store import analyses, progress
from dirichlens_store.errors import Conflict
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.store import Store
from dirichlens_store.tables import Artifact


def seatings(store: Store, job_id: str) -> list[dict[str, Any]]:
    with store.read() as session:
        analyses.get(session, job_id, MIXTURE)
        rows = progress.rows(session, job_id, name=SEATINGS)
    return [seating for row in rows for seating in row.data[SEATINGS]]


def scored(store: Store, job_id: str) -> Scored:
    """What its folds have scored so far."""
    with store.read() as session:
        job = analyses.get(session, job_id, MIXTURE)
        folds = session.get(Artifact, (job_id, FOLDS))
        if folds is None:
            raise Conflict(f"{job.name} has no held-out figure. It needs folds, and a first step.")
        return Scored(_held_out(store, folds.key), job.summary, job.inputs[0].labels_key)


@lru_cache(maxsize=64)
def _held_out(store: Store, key: str) -> HeldOut:
    return HeldOut.from_bytes(store.blobs.get(key))


def fit(store: Store, job_id: str) -> Fit:
    found: Fit = analyses.result(store, job_id, MIXTURE)
    return found
