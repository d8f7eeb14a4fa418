"""The forms that start things: uploads, studies, imports and analyses."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from sqlalchemy import select

from dirichlens.options import Options
from dirichlens.readers.formats import SUFFIXES
from dirichlens.readers.options import ReadOptions
from dirichlens_backend.api.datasets import DatasetView
from dirichlens_backend.dependencies import StoreDep
from dirichlens_backend.pages.experiment import PLACED
from dirichlens_backend.pages.rendering import render
from dirichlens_backend.pages.representation import preview_of
from dirichlens_frontend.forms import form_for
from dirichlens_store import analyses, experiments, representations, studies
from dirichlens_store.errors import NotFound
from dirichlens_store.kinds import DEFAULT_KIND, KINDS, full_options, kind_named
from dirichlens_store.tables import Dataset, Representation

router = APIRouter()

Preset = Literal["paper", ""]
_PREVIEWS = 3


def _settings_form(settings: type[Options], preset: str) -> dict[str, Any]:
    has_preset = "preset" in settings.model_fields
    preset = preset if has_preset else ""
    values = settings.checked(preset=preset).model_dump(mode="json") if preset else None
    return {"form": form_for(settings, values), "preset": preset, "has_preset": has_preset}


@router.get("/new")
def upload_form(request: Request, store: StoreDep, into: str | None = None) -> HTMLResponse:
    with store.read() as session:
        experiment = experiments.get(session, into) if into else None
    form = form_for(ReadOptions, main=list(ReadOptions.model_fields))
    limit = store.settings.max_upload_bytes
    return render(request, "new/upload.html", form=form, into=experiment, suffixes=SUFFIXES, limit=limit)


@router.get("/new/import")
def import_form(request: Request) -> HTMLResponse:
    return render(request, "new/import.html")


@router.get("/new/{kind}")
def study_form(
    request: Request, store: StoreDep, kind: str, preset: Preset = "", like: str | None = None
) -> HTMLResponse:
    """With `like`, it is filled in with the settings of that experiment's study."""
    if kind not in studies.KINDS:
        raise NotFound(f"There is no kind of study {kind!r}.")
    query = select(Dataset).order_by(Dataset.created_at.desc())
    with store.read() as session:
        usable = [row for row in session.scalars(query) if kind == "pretrained" or row.kind == "images"]
        earlier = experiments.get(session, like) if like else None
    if earlier and earlier.kind != kind:
        raise NotFound(f"That experiment is no {kind} study.")
    spec = (earlier and earlier.spec) or {}
    form = _settings_form(studies.KINDS[kind], spec.get("preset") or preset)
    if spec:
        form["form"] = form_for(
            studies.KINDS[kind],
            spec | {"analysis": full_options(DEFAULT_KIND, spec["analysis"])},
            always=True,
        )
    dataset_id = spec.get("dataset_id")
    return render(
        request,
        "new/study.html",
        kind=kind,
        name=earlier.name if earlier else "",
        datasets=[DatasetView.of(row) for row in usable],
        dataset_id=dataset_id,
        lost_data=dataset_id and all(row.id != dataset_id for row in usable),
        **form,
    )


@router.get("/experiments/{id}/analyse")
def analysis_form(
    request: Request,
    store: StoreDep,
    id: str,
    representation: Annotated[list[str] | None, Query()] = None,
    kind: str = DEFAULT_KIND,
    preset: Preset = "",
    since: str | None = None,
) -> HTMLResponse:
    """With `since`, it offers only that representation and those that were added after it."""
    declared = kind_named(kind)
    with store.read() as session:
        experiment = experiments.get(session, id)
        query = select(Representation).where(Representation.experiment_id == id)
        if since:
            query = query.where(Representation.created_at >= representations.get(session, since).created_at)
        rows = list(session.scalars(query.order_by(*PLACED)))
    previewed = [row for row in rows if row.id in representation] if representation else rows
    shared = (
        [notice for notice in rows[0].notices if all(notice in row.notices for row in rows)]
        if len(rows) > 1
        else []
    )
    return render(
        request,
        "analyse.html",
        experiment=experiment,
        representations=rows,
        since=since,
        ticked=representation,
        previews={
            row.id: preview_of(store, row, rows=3)
            for row in previewed[: _PREVIEWS if len(previewed) <= _PREVIEWS else 1]
        },
        shared_notices=shared,
        kind=kind,
        kinds=KINDS,
        together=declared.inputs[0] > 1,
        **_settings_form(declared.options, preset),
    )


@router.get("/analyses/{id}/rerun")
def rerun_form(request: Request, store: StoreDep, id: str) -> HTMLResponse:
    with store.read() as session:
        job = analyses.get(session, id)
        experiment = experiments.get(session, str(job.experiment_id))
    form = form_for(kind_named(job.kind).options, full_options(job.kind, job.options))
    return render(request, "rerun.html", analysis=job, experiment=experiment, form=form)
