"""An experiment's view of what changed between two curves."""

from fastapi import APIRouter, Response

from dirichlens.errors import InputError
from dirichlens.figures.changes import changes_figure
from dirichlens.figures.style import figure
from dirichlens_backend.dependencies import StoreDep
from dirichlens_backend.pages._curves import CurvePlots, analysis_of
from dirichlens_backend.pages.experiment import Overlaid, drawn_experiments
from dirichlens_backend.pages.rendering import figure_response

router = APIRouter()


@router.get("/ui/experiments/{id}/changes")
def changes(
    store: StoreDep, id: str, before: str | None = None, after: str | None = None, overlaid: Overlaid = None
) -> Response:
    """The plot, with the table's cells and the findings in its `meta`."""
    with store.read() as session:
        curves = CurvePlots(store, session, drawn_experiments(session, id, overlaid))
    inquiry = curves.inquiry()
    if len(inquiry.curves) < 2:
        return figure_response(None)
    sides = curves.sides(*(name if name in inquiry.curves else None for name in (before, after)))
    try:
        found, pairs = inquiry.changes(*sides), inquiry.paired(*sides)
    except InputError as error:
        hidden = {"visible": False}
        return figure_response(figure([], xaxis=hidden, yaxis=hidden, meta={"notices": [str(error)]}))
    drawn = changes_figure(found)
    drawn.layout.meta |= {
        "findings": found.findings,
        "layers": [
            {"cells": each.in_words(), "regrouped": each.regrouped, "analyses": list(map(analysis_of, runs))}
            for each, (_, *runs) in zip(found.layers, pairs, strict=True)
        ],
    }
    return figure_response(drawn)
