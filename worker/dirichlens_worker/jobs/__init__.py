"""What runs each kind of job."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from dirichlens_store.kinds import kind_named
from dirichlens_worker.adapter import Adapter
from dirichlens_worker.work import Context, JobWork

JOBS = {
    "cnn": "dirichlens_worker.jobs.cnn:start",
    "vae": "dirichlens_worker.jobs.vae:start",
    "pooling": "dirichlens_worker.jobs.pooling:start",
    "decoding": "dirichlens_worker.jobs.decoding:start",
    "pretrained": "dirichlens_worker.jobs.pretrained:start",
}
"""The jobs that are not analyses. They are named, so that a worker imports torch only if it needs it."""


def starter(kind: str) -> Callable[[Context], JobWork]:
    if kind in JOBS:
        return resolve_name(JOBS[kind])  # type: ignore[no-any-return]
    return partial(Adapter, resolve_name(kind_named(kind).work))
