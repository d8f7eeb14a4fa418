"""An experiment's page, and its curves."""

from collections import defaultdict
from itertools import groupby, islice
from operator import itemgetter
from typing import Annotated, Literal
from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from dirichlens.arrays import Floats
from dirichlens.figures.curves import along
from dirichlens.figures.flow import Likeness, agreement_figure, flow_figure
from dirichlens.figures.metrics import add_metric
from dirichlens.quantities import FOLLOWS, HELD_OUT
from dirichlens_backend.dependencies import Search, StoreDep
from dirichlens_backend.pages import _training
from dirichlens_backend.pages._curves import CurvePlots
from dirichlens_backend.pages._flows import series_of
from dirichlens_backend.pages._paging import PageNumber, paged
from dirichlens_backend.pages._queue import moment, obstacles
from dirichlens_backend.pages.rendering import figure_response, prefix, render, server_address
from dirichlens_frontend import snippets
from dirichlens_store import experiments, metrics, mixture, workers
from dirichlens_store.store import Store
from dirichlens_store.tables import Experiment, Job, Representation, View
from dirichlens_store.views import AnalysisView

router = APIRouter()

Overlaid = Annotated[list[str] | None, Query(alias="with")]

_PAGE = 50
_FAILURES = 5
_MOST_OVERLAID = 12
PLACED = (
    Representation.view,
    Representation.control.is_not(None),
    ~Representation.condition.icontains("true"),
    Representation.condition,
    Representation.position,
    Representation.copy,
)
"""The order of an experiment's curves, and of the points along each."""


def analyses_in(id: str) -> Select[Job]:
    """An experiment's analyses, in the order of its curves."""
    query = select(Job).join(Representation, Representation.id == Job.representation_id)
    return query.where(Job.experiment_id == id, Job.is_analysis).order_by(*PLACED, Job.created_at, Job.id)


def drawn_experiments(session: Session, id: str, overlaid: list[str] | None) -> list[Experiment]:
    """The experiment and those over it. A link keeps working after one of those is deleted."""
    others = (session.get(Experiment, other) for other in dict.fromkeys(overlaid or ()) if other != id)
    return [experiments.get(session, id), *islice(filter(None, others), _MOST_OVERLAID)]


@router.get("/experiments/{id}")
def experiment_page(
    request: Request,
    store: StoreDep,
    id: str,
    overlaid: Overlaid = None,
    page: PageNumber = 1,
    data_page: PageNumber = 1,
) -> HTMLResponse:
    with store.read() as session:
        row, *others = drawn_experiments(session, id, overlaid)
        overviews = experiments.overviews(session, [row, *others])
        experiment = overviews[0]
        curves = CurvePlots(store, session, [row, *others])
        changing = list(curves.inquiry().curves)
        alive = workers.alive(session, store.settings)
        jobs, pages = paged(session, analyses_in(id), page, _PAGE)
        own = Representation.experiment_id == id
        data, data_pages = paged(
            session,
            select(Representation).where(own).order_by(*PLACED, Representation.id),
            data_page,
            _PAGE,
            "data_page",
        )
        failed = (
            select(Job)
            .where(Job.experiment_id == id, Job.state == "failed", ~Job.is_analysis)
            .limit(_FAILURES)
        )
        return render(
            request,
            "experiment.html",
            # A page has one stream, and only the list's covers several experiments.
            stream="/events" if others else f"/experiments/{id}/events",
            after=moment(session),
            state=experiment.state,
            experiment=experiment,
            views=sorted(session.scalars(select(Representation.view).where(own).distinct())),
            measures=[name for name in curves.measures if not name.startswith(FOLLOWS)],
            attributes=curves.attributes,
            blur=curves.blur,
            held_out_curves=curves.held_out_curves,
            familiar=curves.familiar,
            changing=changing,
            sides=curves.sides(None, None) if changing[1:] else (),
            flows=list(series_of(curves)),
            metrics=list(dict.fromkeys(name for each in overviews for name in each.metrics)),
            both_views=curves.both_views,
            analyses=[AnalysisView.of(job) for job in jobs],
            pages=pages,
            representations=data,
            data_pages=data_pages,
            obstacles=obstacles(session, alive, id),
            failures=[f"{job.name} failed: {job.error}" for job in session.scalars(failed)],
            decoded=_training.decoded(session, row),
            image=lambda address: prefix(request) + address,
            snippets=snippets.for_experiment(server_address(request), id, row.spec),
            settings=_training.settings(session, row),
            overlaid=others,
            overlay_query=urlencode([("with", other.id) for other in others]),
            most_overlaid=_MOST_OVERLAID,
        )


@router.get("/ui/experiments/{id}/curve")
def curve(
    store: StoreDep,
    id: str,
    measure: str = HELD_OUT,
    blur: float | None = None,
    view: View = "examples",
    trend: bool = False,
    metric: Search = "",
    attribute: str = "",
    overlaid: Overlaid = None,
) -> Response:
    with store.read() as session:
        curves = CurvePlots(store, session, drawn_experiments(session, id, overlaid))
    logged = _logged(store, curves, metric) if metric else {}
    # The page's choice may be of what only an overlay or a deleted analysis had.
    if measure == FOLLOWS and curves.attributes:
        measure += attribute if attribute in curves.attributes else curves.attributes[0]
    measure = measure if measure in curves.measures else curves.measures[0]
    drawn = curves.figure(curves.score(view, blur) if measure == HELD_OUT else measure, view, trend=trend)
    if logged:
        drawn = add_metric(drawn or along([], {}, curves.experiments[0].axis), metric, logged)
    return figure_response(drawn)


def _logged(store: Store, curves: CurvePlots, metric: str) -> dict[str, Floats]:
    """Each curve's positions and values, less the gaps."""
    parts = defaultdict(list)
    for experiment in curves.experiments:
        for page in metrics.pages(store, experiment.id, metric):
            for condition, values in groupby(page, itemgetter(1)):
                if pairs := [each[3:] for each in values if each[4] is not None]:
                    parts[curves.name(experiment, condition)].append(np.array(pairs))
    return {curve: np.concatenate(each) for curve, each in parts.items()}


@router.get("/ui/experiments/{id}/familiar")
def familiar(
    store: StoreDep, id: str, measure: str = "", view: View = "examples", overlaid: Overlaid = None
) -> Response:
    with store.read() as session:
        curves = CurvePlots(store, session, drawn_experiments(session, id, overlaid))
    measure = measure if measure in curves.familiar else next(iter(curves.familiar), "")
    return figure_response(curves.familiar_figure(measure, view))


@router.get("/ui/experiments/{id}/flow")
def flow(
    store: StoreDep,
    id: str,
    series: str = "",
    colour: str = "",
    likeness: Likeness | None = None,
    overlaid: Overlaid = None,
) -> Response:
    """The Sankey diagram or, with a `likeness`, the matrix of that."""
    with store.read() as session:
        every = series_of(CurvePlots(store, session, drawn_experiments(session, id, overlaid)))
    if (chosen := every.get(series) or next(iter(every.values()), None)) is None:
        return figure_response(None)
    found = mixture.flow(store, chosen.analyses, chosen.names)
    if likeness:
        return figure_response(agreement_figure(found, likeness))
    drawn = flow_figure(found, colour=colour if colour in found.attributes else None)
    about = {"analyses": chosen.analyses, "names": chosen.names, "notices": chosen.notices + found.notices}
    drawn.layout.meta |= about
    return figure_response(drawn)


@router.get("/ui/experiments/{id}/ladder")
def ladder(
    store: StoreDep, id: str, curve: str | None = None, view: View = "examples", overlaid: Overlaid = None
) -> Response:
    with store.read() as session:
        curves = CurvePlots(store, session, drawn_experiments(session, id, overlaid))
    return figure_response(curves.ladder(curve, view))


@router.get("/ui/experiments/{id}/difference")
def difference(
    store: StoreDep,
    id: str,
    a: str | None = None,
    b: str | None = None,
    blur: float | None = None,
    view: View = "examples",
    overlaid: Overlaid = None,
) -> Response:
    """A curve minus another or, if both are the same, minus its own first point."""
    with store.read() as session:
        curves = CurvePlots(store, session, drawn_experiments(session, id, overlaid))
    names = curves.held_out_curves or [""]
    a, b = a if a in names else names[0], b if b in names else names[:2][-1]
    return figure_response(curves.difference(str(a), None if a == b else b, view, blur))


@router.get("/ui/experiments/{id}/training/{measure}")
def training(
    store: StoreDep,
    id: str,
    measure: Literal["loss", "accuracy", "test_accuracy", "reconstruction", "penalty"],
) -> Response:
    with store.read() as session:
        return figure_response(_training.figure(session, experiments.get(session, id), measure))
