"""The findings of an experiment and of an analysis. They are made when asked for, so they are never stale."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from operator import attrgetter

from sqlalchemy import func, select

from dirichlens.findings.evidence import Layer
from dirichlens.findings.layers import of_layer
from dirichlens.inquiry import of_views
from dirichlens.quantities import FITTED
from dirichlens_backend.pages._curves import CurvePlots
from dirichlens_store import analyses, experiments
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.store import Store
from dirichlens_store.tables import ACTIVE, Job

_PLACE = attrgetter("analysis_id", "name", "view", "condition", "position", "layer", "control", "verdict")


@dataclass(frozen=True)
class _Question:
    """Equal to another if both are about the same finished analyses."""

    about: Hashable
    answer: Callable[[], list[str]] = field(compare=False)


@lru_cache(maxsize=32)
def _answered(about: _Question) -> list[str]:
    return about.answer()


def of_experiment(store: Store, id: str) -> list[str]:
    """From its finished mixtures."""
    with store.read() as session:
        experiment = experiments.get(session, id)
        curves = CurvePlots(store, session, [experiment])
        states = select(Job.state, func.count()).where(Job.experiment_id == id).group_by(Job.state)
        counts = dict(session.execute(states).all())
    points = curves.finished
    inquiries = {str(view): curves.inquiry(view) for view in {point.view for point in points}}
    # Only a longer run changes a finished analysis, and that moves its fitted score.
    about = (
        experiment.axis,
        *((*_PLACE(point), getattr(point.measures.get(FITTED), "mean", None)) for point in points),
    )
    if not (found := _answered(_Question(about, partial(of_views, inquiries)))):
        return []
    running = any(counts.get(state) for state in (*ACTIVE, "paused"))
    lost = counts.get("failed", 0) + counts.get("cancelled", 0)
    return [
        *["Some of the experiment's work has not finished, so these findings may change."] * running,
        *found,
        *[f"Work that failed or was cancelled is left out: {lost:,} of {sum(counts.values()):,} jobs."]
        * bool(lost),
    ]


def of_analysis(store: Store, job: Job) -> list[str]:
    """Only a mixture that has a result has any."""
    if job.kind != MIXTURE.name or not analyses.has_result(store, job):
        return []
    return of_layer(Layer(job.name, [job.summary], job.options.get("without") or ()))
