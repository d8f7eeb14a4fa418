"""The figures of a mixture's chains and folds, live or finished."""

from enum import StrEnum
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Depends, Query, Response

from dirichlens.arrays import Floats
from dirichlens.figures.blur import draw_blur
from dirichlens.figures.mixing import draw_autocorrelation, draw_components, draw_ranks
from dirichlens.figures.traces import POINTS, draw_moves, draw_trace
from dirichlens.mixture.prior import component_prior
from dirichlens.options import FitOptions
from dirichlens.quantities import DIAGNOSED
from dirichlens_backend.dependencies import StoreDep
from dirichlens_backend.pages.rendering import figure_response
from dirichlens_store import analyses, traces
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.store import Store
from dirichlens_store.tables import ENDED, Job

router = APIRouter(prefix="/ui/analyses/{id}")

Diagnosed = StrEnum("Diagnosed", DIAGNOSED)  # type: ignore[misc]
_FIRST = Diagnosed(DIAGNOSED[0])
Sweep = Annotated[int | None, Query(ge=0)]

_FEWEST_DRAWS = 4
_FIXED_AXIS_SWEEPS = 2000
_prior = lru_cache(maxsize=64)(component_prior)


def _mixture(store: StoreDep, id: str) -> Job:
    with store.read() as session:
        return analyses.get(session, id, MIXTURE)


Mixture = Annotated[Job, Depends(_mixture)]


def _warmup(job: Job) -> int:
    return int(job.summary.get("warmup", FitOptions(**job.options).warmup_sweeps))


def _draws(store: Store, job: Job, name: str) -> Floats | None:
    """The draws after warm-up, once there are enough to draw."""
    values = traces.so_far(store, job).values[name][:, _warmup(job) :]
    return values if np.isfinite(values).all(axis=0).sum() >= _FEWEST_DRAWS else None


@router.get("/blur")
def blur(job: Mixture) -> Response:
    return figure_response(draw_blur(job.summary))


@router.get("/trace/{name}")
def trace(
    store: StoreDep,
    job: Mixture,
    name: Diagnosed,
    span: Literal["all", "kept"] = "all",
    start: Sweep = None,
    stop: Sweep = None,
    whole: bool = False,
) -> Response:
    """Sweeps [start, stop), thinned unless `whole`. The page extends the figure from `meta.sweeps` on."""
    values = traces.so_far(store, job).values[name]
    if not values.size:
        return figure_response(None)
    sweeps, warmup = values.shape[1], _warmup(job)
    first = max(start or 0, warmup if span == "kept" else 0)
    room = None
    if job.state not in ENDED:
        # The lines then grow across a still axis, which is also much cheaper to draw.
        total = int(job.total)
        room = total if total <= _FIXED_AXIS_SWEEPS else min(total, 2 * max(sweeps, first, 100))
    points = sweeps if whole else POINTS
    figure = draw_trace(values, name.value, warmup, start=first, stop=stop, points=points, room=room)
    figure.layout.meta = {"start": first, "stop": stop, "sweeps": sweeps}
    return figure_response(figure)


@router.get("/ranks")
def ranks(store: StoreDep, job: Mixture, name: Diagnosed = _FIRST) -> Response:
    draws = _draws(store, job, name)
    return figure_response(None if draws is None else draw_ranks(draws, name.value))


@router.get("/autocorrelation")
def autocorrelation(store: StoreDep, job: Mixture, name: Diagnosed = _FIRST) -> Response:
    draws = _draws(store, job, name)
    return figure_response(None if draws is None else draw_autocorrelation(draws))


@router.get("/count")
def count(job: Mixture) -> Response:
    posterior = {
        int(count): share for count, share in (job.summary.get("component_distribution") or {}).items()
    }
    if not posterior:
        return figure_response(None)
    return figure_response(draw_components(posterior, _prior(job.summary["rows"], FitOptions(**job.options))))


@router.get("/moves")
def moves(store: StoreDep, job: Mixture) -> Response:
    found = traces.so_far(store, job).values
    return figure_response(draw_moves(found, _warmup(job)) if job.completed else None)
