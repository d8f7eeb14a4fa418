"""What a topic model has found, beyond its summary."""

from fastapi import APIRouter

from dirichlens.topics.report import LOG_JOINT, fraction_trace
from dirichlens_backend.dependencies import StoreDep
from dirichlens_store import analyses, traces
from dirichlens_store.kinds.topics import TOPICS
from dirichlens_store.views import ApiModel

router = APIRouter(prefix="/analyses/{id}", tags=["topics"])


class TopicTraces(ApiModel):
    seq: int
    """Open the event stream with this as `after` to get the sweeps that follow, as `topic_trace` events."""
    log_joint: list[list[float]]
    """Chains x sweeps."""
    fitted_fraction: list[list[list[float]]]
    """Views x chains x sweeps."""


class TopicsOfView(ApiModel):
    name: str
    words: list[str]
    shared: list[list[float]]
    """Topics x words. A row is the same topic in every view."""
    private: list[list[float]]


class TopicWords(ApiModel):
    views: list[TopicsOfView]


@router.get("/topics")
def get_topics(store: StoreDep, id: str) -> TopicWords:
    """The chance of each word under each topic of a finished topic model."""
    fit = analyses.result(store, id, TOPICS)
    parts = zip(fit.report.views, fit.words, fit.shared_topics, fit.private_topics, strict=True)
    return TopicWords(
        views=[
            TopicsOfView(name=view.name, words=words, shared=shared.tolist(), private=private.tolist())
            for view, words, shared, private in parts
        ]
    )


@router.get("/topics/trace")
def get_topic_trace(store: StoreDep, id: str) -> TopicTraces:
    """Each chain's sweeps so far."""
    with store.read() as session:
        job = analyses.get(session, id, TOPICS)
    seq, found = traces.so_far(store, job)
    fractions = [found[fraction_trace(view)].tolist() for view in range(len(found) - 1)]
    return TopicTraces(seq=seq, log_joint=found[LOG_JOINT].tolist(), fitted_fraction=fractions)
