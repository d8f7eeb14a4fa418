"""The figures of a per-class analysis. Classes appear as they are finished."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response

from dirichlens.classes.report import ClassReport, ClassSummary
from dirichlens.figures.classes import draw_class_densities, draw_class_measure, draw_divergence
from dirichlens.quantities import SUMMARISED
from dirichlens_backend.dependencies import StoreDep
from dirichlens_backend.pages.rendering import figure_response
from dirichlens_store import analyses
from dirichlens_store.kinds.mixture import CLASSES

router = APIRouter(prefix="/ui/analyses/{id}/classes")


def _summary(store: StoreDep, id: str) -> dict[str, Any]:
    with store.read() as session:
        return analyses.get(session, id, CLASSES).summary


Summary = Annotated[dict[str, Any], Depends(_summary)]


def _finished(summary: Summary) -> list[ClassSummary]:
    return [ClassSummary.model_validate(each) for each in summary.get("classes", ())]


Finished = Annotated[list[ClassSummary], Depends(_finished)]


@router.get("/measure")
def class_measure(classes: Finished, name: str = SUMMARISED[0]) -> Response:
    measured = [each for each in classes if name in each.measures]
    return figure_response(draw_class_measure(measured, name) if measured else None)


@router.get("/density")
def class_densities(classes: Finished) -> Response:
    return figure_response(draw_class_densities(classes) if classes else None)


@router.get("/divergence")
def class_divergence(summary: Summary) -> Response:
    return figure_response(
        draw_divergence(ClassReport.model_validate(summary)) if "divergence" in summary else None
    )
