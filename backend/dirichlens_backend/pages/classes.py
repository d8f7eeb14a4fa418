"""The figures of a per-class analysis. Classes appear as they are finished."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import plotly.graph_objects as go
from fastapi import APIRouter, Depends, Response

from dirichlens.classes.report import ClassReport, ClassSummary
from dirichlens.figures.classes import draw_class_densities, draw_class_measure, draw_divergence
from dirichlens_backend.dependencies import StoreDep
from dirichlens_backend.pages.rendering import figure_response
from dirichlens_store import analyses
from dirichlens_store.tables import Job

router = APIRouter(prefix="/ui/analyses/{id}/classes")


def _summary(store: StoreDep, id: str) -> dict[str, Any]:
    with store.read() as session:
        return analyses.get(session, id).summary


Summary = Annotated[dict[str, Any], Depends(_summary)]


def _finished(summary: Summary) -> list[ClassSummary]:
    return [ClassSummary.model_validate(each) for each in summary.get("classes", ())]


Finished = Annotated[list[ClassSummary], Depends(_finished)]


@router.get("/measure")
def class_measure(
    classes: Finished,
    name: Literal["relative_entropy", "total_correlation", "components"] = "relative_entropy",
) -> Response:
    return figure_response(draw_class_measure(classes, name) if classes else None)


@router.get("/density")
def class_densities(classes: Finished) -> Response:
    return figure_response(draw_class_densities(classes) if classes else None)


@router.get("/divergence")
def class_divergence(summary: Summary) -> Response:
    return figure_response(
        draw_divergence(ClassReport.model_validate(summary)) if "divergence" in summary else None
    )


def report_panels(job: Job) -> Iterator[tuple[str, str, go.Figure]]:
    """A finished analysis's figures for the experiment's report, each with a title and an explanation."""
    report = ClassReport.model_validate(job.summary)
    yield (
        "Complexity",
        "A point's shape is its verdict.",
        draw_class_measure(report.classes, "relative_entropy"),
    )
    yield "Compactness", "The median, the quartiles, and 5% to 95%.", draw_class_densities(report.classes)
    yield "Divergence", "Of each row's class from each column's.", draw_divergence(report)
