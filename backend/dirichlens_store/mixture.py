"""Reading what a mixture analysis has stored."""

from typing import Any

from dirichlens.fitting.fit import Fit
from dirichlens.fitting.stored import SEATINGS
from dirichlens_store import analyses, progress
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.store import Store


def seatings(store: Store, job_id: str) -> list[dict[str, Any]]:
    with store.read() as session:
        analyses.get(session, job_id, MIXTURE)
        rows = progress.rows(session, job_id, name=SEATINGS)
    return [seating for row in rows for seating in row.data[SEATINGS]]


def fit(store: Store, job_id: str) -> Fit:
    found: Fit = analyses.result(store, job_id, MIXTURE)
    return found
