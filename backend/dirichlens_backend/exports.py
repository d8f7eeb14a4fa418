"""The files that each kind of analysis exports. pandas is imported on use, because it is slow to load."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from dirichlens.options import FitOptions
from dirichlens_store import gp, mixture
from dirichlens_store.errors import Conflict, NotFound
from dirichlens_store.kinds.classes import class_fit
from dirichlens_store.store import Store
from dirichlens_store.tables import Job

if TYPE_CHECKING:
    import pandas as pd

FIT = "fit.npz"
TABLE_TYPES = {"csv": "text/csv; charset=utf-8", "parquet": "application/vnd.apache.parquet"}


@dataclass(frozen=True)
class _Exports:
    tables: dict[str, Callable[[Store, Job], "pd.DataFrame"]]
    has_fit: bool = True
    live: tuple[str, ...] = ()
    """The tables that exist before the analysis is done."""


def _trace(store: Store, job: Job) -> "pd.DataFrame":
    from dirichlens.exports.frames import trace_frame

    return trace_frame(mixture.traces(store, job.id), FitOptions.checked(**job.options).warmup_sweeps)


def _assignments(store: Store, job: Job) -> "pd.DataFrame":
    return mixture.fit(store, job.id).tables()["assignments"]


def _class_table(name: str, store: Store, job: Job) -> "pd.DataFrame":
    return class_fit(store, job).tables()[name]


def _gp_table(name: str, store: Store, job: Job) -> "pd.DataFrame":
    return gp.fit(store, job.id).tables()[name]


def _gp(*names: str) -> _Exports:
    return _Exports({name: partial(_gp_table, name) for name in ("trace", "latents", *names)})


_BY_KIND = {
    "mixture": _Exports({"trace": _trace, "assignments": _assignments}, live=("trace",)),
    "classes": _Exports(
        {name: partial(_class_table, name) for name in ("classes", "divergence", "log_density")},
        has_fit=False,
    ),
    "latent": _gp("relevance"),
    "shared": _gp("relevance"),
    "groups": _gp("groups"),
}


def offered(job: Job) -> list[str]:
    """The names of the files that the analysis can give now."""
    return _files(job.kind, done=job.state == "done")


def require(job: Job, file: str) -> None:
    if file not in (eventual := _files(job.kind, done=True)):
        raise NotFound(f"A {job.kind} analysis has no export {file!r}. It has {', '.join(eventual)}.")
    if file not in offered(job):
        raise Conflict(f"This analysis is {job.state}. It has {file} once it is done.")


def table(store: Store, job: Job, name: str) -> "pd.DataFrame":
    return _BY_KIND[job.kind].tables[name](store, job)


def _files(kind: str, *, done: bool) -> list[str]:
    exports = _BY_KIND[kind]
    tables = [
        f"{name}.{suffix}" for name in (exports.tables if done else exports.live) for suffix in TABLE_TYPES
    ]
    return [*tables, FIT] if done and exports.has_fit else tables
