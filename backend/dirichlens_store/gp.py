"""Reading what a Gaussian-process analysis has stored: traces, the live map and the finished fit."""

from functools import lru_cache

import numpy as np

from dirichlens.arrays import Floats
from dirichlens.gp.results import LatentFit, UnitGroups
from dirichlens.gp.sketch import Sketch
from dirichlens_store import analyses, artifacts, progress
from dirichlens_store.errors import Conflict
from dirichlens_store.store import Store
from dirichlens_store.tables import Job

KINDS = ("latent", "shared", "groups")
BOUND = "bound"
"""The name of the progress records, and of their events."""
INPUTS, SKETCH, FIT = "inputs", "sketch", "fit"


def require(job: Job) -> Job:
    if job.kind not in KINDS:
        raise Conflict(f"This is a {job.kind} analysis, and only a Gaussian-process one has that.")
    return job


def traces(store: Store, job_id: str) -> tuple[int, dict[str, Floats]]:
    """The number of the last progress record, and each trace up to it as restarts x steps."""
    with store.read() as session:
        job = require(analyses.get(session, job_id))
        rows = progress.rows(session, job_id, name=BOUND)
    if not rows:
        return 0, {BOUND: np.empty((job.options["restarts"], 0))}
    names = [name for name in rows[0].data if name not in ("start", "stop")]
    return rows[-1].seq, {
        name: np.hstack([np.array(row.data[name], np.float64) for row in rows]) for name in names
    }


def sketch(store: Store, job_id: str) -> Sketch:
    return Sketch.from_bytes(artifacts.read(store, job_id, SKETCH))


def fit(store: Store, job_id: str) -> LatentFit | UnitGroups:
    with store.read() as session:
        job = require(analyses.get(session, job_id))
        if job.state != "done":
            raise Conflict(f"This analysis is {job.state}. Its result exists once it is done.")
        key = artifacts.get(session, job_id, FIT).key
    return _load(store, key, job.kind)


@lru_cache(maxsize=2)
def _load(store: Store, key: str, kind: str) -> LatentFit | UnitGroups:
    data = store.blobs.get(key)
    return UnitGroups.from_bytes(data) if kind == "groups" else LatentFit.from_bytes(data)
