"""The figures of a topic model, which follow a running one, and its documents' pictures."""

import base64

from fastapi import APIRouter, Response

from dirichlens.figures.topics import draw_topic_trace, draw_topics
from dirichlens.topics.options import TopicOptions
from dirichlens.topics.report import TopicsReport
from dirichlens_backend.dependencies import StoreDep
from dirichlens_backend.examples import examples
from dirichlens_backend.pages.rendering import figure_response
from dirichlens_store import analyses, traces
from dirichlens_store.errors import NotFound
from dirichlens_store.kinds.topics import TOPICS
from dirichlens_store.store import Store
from dirichlens_store.tables import Job

router = APIRouter(prefix="/ui/analyses/{id}/topics")


def _job(store: Store, id: str) -> Job:
    with store.read() as session:
        return analyses.get(session, id, TOPICS)


@router.get("/shares")
def topic_shares(store: StoreDep, id: str) -> Response:
    summary = _job(store, id).summary
    return figure_response(draw_topics(TopicsReport.model_validate(summary)) if "shared" in summary else None)


@router.get("/trace")
def topic_trace(store: StoreDep, id: str, view: int | None = None) -> Response:
    job = _job(store, id)
    warmup = TopicOptions.checked(**job.options).warmup_sweeps
    return figure_response(draw_topic_trace(traces.so_far(store, job).values, view, warmup))


@router.get("/pictures/{row}")
def document_picture(store: StoreDep, id: str, row: int) -> Response:
    """Of the document that has this row of the first representation."""
    first = _job(store, id).inputs[0]
    if not 0 <= row < first.rows or (image := examples(store, first, [row])[0].image) is None:
        raise NotFound(f"Row {row} of {first.name} has no picture.")
    return Response(base64.b64decode(image.partition(",")[2]), media_type="image/png")
