"""The figures of the Gaussian-process analyses. All of them follow a running one."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from fastapi import APIRouter, Response
from sqlalchemy import select

from dirichlens.arrays import Array
from dirichlens.figures.bounds import draw_climb
from dirichlens.figures.latent_map import draw_latent_map
from dirichlens.figures.relevance import draw_relevance, draw_unit_relevance
from dirichlens.gp.group_report import GroupReport
from dirichlens.gp.latent_report import LatentReport
from dirichlens.gp.sketch import Sketch
from dirichlens.gp.stored import SKETCH
from dirichlens_backend.dependencies import StoreDep
from dirichlens_backend.pages.rendering import figure_response
from dirichlens_store import analyses, artifacts, mixture, representations, traces
from dirichlens_store.kinds.declaration import AnalysisKind
from dirichlens_store.kinds.gp import GP_KINDS, GROUPS, LATENT, SHARED
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.store import Store
from dirichlens_store.tables import Job

router = APIRouter(prefix="/ui/analyses/{id}/gp")

_MISSING = {
    "label": "These rows have no labels.",
    "table": "There are no tables yet: run a mixture on this representation to colour its rows by table.",
}


def _job(store: Store, id: str, kinds: Sequence[AnalysisKind[Any]] = GP_KINDS) -> Job:
    with store.read() as session:
        return analyses.get(session, id, *kinds)


@router.get("/trace/{name}")
def trace(store: StoreDep, id: str, name: str) -> Response:
    values = traces.so_far(store, _job(store, id)).values.get(name)
    return figure_response(draw_climb(values, name) if values is not None and values.size else None)


@router.get("/relevance")
def relevance(store: StoreDep, id: str) -> Response:
    summary = _job(store, id, (LATENT, SHARED)).summary
    return figure_response(draw_relevance(LatentReport.model_validate(summary)) if summary else None)


@router.get("/unit-relevance")
def unit_relevance(store: StoreDep, id: str) -> Response:
    summary = _job(store, id, (GROUPS,)).summary
    return figure_response(draw_unit_relevance(GroupReport.model_validate(summary)) if summary else None)


@router.get("/map")
def latent_map(
    store: StoreDep, id: str, colour: Literal["label", "table", "none"] = "none", across: int = 0, up: int = 1
) -> Response:
    job = _job(store, id)
    if not job.summary:
        return figure_response(None)
    labels = None if colour == "none" else _labels(store, job) if colour == "label" else _tables(store, job)
    drawn = draw_latent_map(Sketch.from_bytes(artifacts.read(store, id, SKETCH)), labels, (across, up))
    notices = [_MISSING[colour]] if labels is None and colour in _MISSING else []
    return figure_response(drawn.update_layout(meta={"notices": notices}))


def _labels(store: Store, job: Job) -> Array | None:
    return next((representations.labels(store, each) for each in job.inputs if each.labels_key), None)


def _tables(store: Store, job: Job) -> Array | None:
    """Each row's table in the latest finished mixture of the first representation that has one."""
    finished = (
        select(Job.id).filter_by(kind=MIXTURE.name, state="done").order_by(Job.finished_at.desc()).limit(1)
    )
    for representation in job.inputs:
        with store.read() as session:
            found = session.scalar(finished.filter_by(representation_id=representation.id))
        if found is not None:
            fit = mixture.fit(store, found)
            tables = np.full(representation.rows, "Held out", dtype=object)
            tables[fit.prepared.rows] = [f"Table {table}" for table in fit.labels]
            return tables.astype(str)
    return None
