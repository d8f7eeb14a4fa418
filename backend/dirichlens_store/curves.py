"""An experiment's measures, by condition and position."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import ConfigDict, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from dirichlens.quantities import measures_in
from dirichlens_store.kinds import DEFAULT_KIND
from dirichlens_store.tables import Job, Representation, State, View
from dirichlens_store.views import ApiModel, EstimateView

Headlines = dict[str, list[tuple[float, float]]]


class CurvePoint(ApiModel):
    """One analysis, placed by its first representation."""

    model_config = ConfigDict(serialize_by_alias=True)
    analysis_id: str
    kind: str
    state: State
    verdict: str | None
    representation_id: str
    name: str
    view: View
    condition: str
    position: float
    layer: str | None
    copy_number: int = Field(alias="copy")
    dims: int | None
    measures: dict[str, EstimateView]


def points(session: Session, experiment_id: str) -> list[CurvePoint]:
    """Every analysis of the experiment."""
    placed = (Representation.condition, Representation.position, Representation.copy)
    query = (
        select(Job.id.label("analysis_id"), Job.kind, Job.state, Job.summary, Job.representation_id)
        .add_columns(Representation.name, Representation.view, Representation.layer, *placed)
        .join(Representation, Representation.id == Job.representation_id)
        .where(Job.experiment_id == experiment_id, Job.is_analysis)
        .order_by(*placed, Job.created_at)
    )
    found = []
    for row in session.execute(query).mappings():
        summary, measures = row["summary"], measures_in(row["summary"])
        reported = {"verdict": summary.get("verdict"), "dims": summary.get("dims"), "measures": measures}
        found.append(CurvePoint.model_validate({**row, **reported}))
    return found


def headlines(session: Session, experiment_ids: Sequence[str]) -> dict[str, Headlines]:
    """A small curve for each experiment. Kinds and views do not mix: the commonest pair is shown."""
    groups = (
        Job.experiment_id,
        Job.kind,
        Representation.view,
        Representation.condition,
        Representation.position,
    )
    query = (
        select(*groups, func.avg(Job.headline))
        .join(Representation, Representation.id == Job.representation_id)
        .where(Job.experiment_id.in_(experiment_ids), Job.headline.is_not(None))
        .group_by(*groups)
        .order_by(*groups)
    )
    candidates: dict[str, dict[tuple[str, str], Headlines]] = {id: defaultdict(dict) for id in experiment_ids}
    for id, kind, view, condition, position, mean in session.execute(query):
        candidates[str(id)][kind, view].setdefault(condition, []).append((position, mean))

    def commonest(curves: dict[tuple[str, str], Headlines]) -> Headlines:
        ranked = sorted(
            curves, key=lambda pair: (pair[0] != DEFAULT_KIND, -sum(map(len, curves[pair].values())))
        )
        return curves[ranked[0]] if ranked else {}

    return {id: commonest(curves) for id, curves in candidates.items()}
