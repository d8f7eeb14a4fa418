"""Experiments' analyses as the readings that a curve plots."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import plotly.graph_objects as go
from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens.figures.curve_data import Reading, in_order, ticks_of
from dirichlens.figures.curves import draw_curves
from dirichlens.quantities import SUMMARISED, quantity
from dirichlens.results.report import VERDICTS
from dirichlens_store import curves
from dirichlens_store.curves import CurvePoint
from dirichlens_store.kinds import DEFAULT_KIND, kind_named
from dirichlens_store.tables import Experiment, Representation


def _worth_drawing(points: Sequence[CurvePoint]) -> list[CurvePoint]:
    """Not what failed. What was cancelled too early to be judged is drawn alone, but never averaged in."""
    place = attrgetter("kind", "view", "condition", "position")

    def cut_off(point: CurvePoint) -> bool:
        return point.state == "cancelled" and point.verdict in (None, "too_short")

    points = [point for point in points if point.state != "failed"]
    taken = {place(point) for point in points if not cut_off(point)}
    return [point for point in points if not cut_off(point) or place(point) not in taken]


class CurvePlots:
    """An experiment, followed by any that are drawn over it."""

    def __init__(self, session: Session, experiments: Sequence[Experiment]) -> None:
        self.experiments = experiments
        self.points = {each.id: _worth_drawing(curves.points(session, each.id)) for each in experiments}
        conditions = select(Representation.condition).distinct()
        self.conditions = {
            experiment.id: in_order(
                session.scalars(conditions.where(Representation.experiment_id == experiment.id))
            )
            for experiment in experiments
        }

    @property
    def measures(self) -> list[str]:
        """What there is to plot. A mixture's measures are offered before their first values arrive."""
        points = [point for points in self.points.values() for point in points]
        usual = SUMMARISED if not points or any(point.kind == DEFAULT_KIND for point in points) else ()
        present = {name for point in points for name in point.measures}
        alone = sorted(present - {quantity(name).beside for name in present})
        return list(dict.fromkeys([*usual, *alone])) or list(SUMMARISED)

    @property
    def both_views(self) -> bool:
        return any(len({point.view for point in points}) > 1 for points in self.points.values())

    def figure(self, measure: str, view: str = "examples", *, trend: bool = False) -> go.Figure | None:
        readings = list(self._readings(measure, view))
        if not readings:
            return None
        axes = list(dict.fromkeys(experiment.axis for experiment in self.experiments))
        return draw_curves(
            readings,
            measure,
            axes[0],
            trend=trend,
            beside=list(self._readings(quantity(measure).beside or "", view)),
            order=[
                self._name(experiment, condition)
                for experiment in self.experiments
                for condition in self.conditions[experiment.id]
            ],
            ticks=self._ticks(view),
            notices=[f"These experiments run over different things: {' and '.join(axes)}."]
            if len(axes) > 1
            else [],
        )

    def _shown(self, experiment: Experiment, view: str) -> list[CurvePoint]:
        """The points in `view`, or in the other view if the experiment has only that."""
        points = self.points[experiment.id]
        return [point for point in points if point.view == view] or points

    def _readings(self, measure: str, view: str) -> Iterator[Reading]:
        for experiment in self.experiments:
            points = [point for point in self._shown(experiment, view) if measure in point.measures]
            mixed = len({point.kind for point in points}) > 1
            for point in points:
                value = point.measures[measure]
                if value.mean is None:
                    continue
                yield Reading(
                    curve=self._name(
                        experiment,
                        point.condition,
                        kind_named(point.kind).title.lower() if mixed and point.kind != DEFAULT_KIND else "",
                    ),
                    position=point.position,
                    mean=value.mean,
                    low=value.mean if value.low is None else value.low,
                    high=value.mean if value.high is None else value.high,
                    verdict=point.verdict if point.verdict in VERDICTS else "too_short",
                    name=point.name,
                    view=point.view,
                    dims=point.dims,
                    settings=point.settings,
                    link=f"/analyses/{point.analysis_id}",
                )

    def _name(self, experiment: Experiment, condition: str, kind: str = "") -> str:
        title = experiment.name if len(self.experiments) > 1 else ""
        if sum(other.name == experiment.name for other in self.experiments) > 1:
            title = f"{title} ({experiment.id[:4]})"
        return " · ".join(filter(None, (title, condition, kind)))

    def _ticks(self, view: str) -> dict[float, str]:
        return ticks_of(
            (
                point.position,
                point.layer or point.name if experiment.axis == "layer" and experiment.kind != "cnn" else "",
            )
            for experiment in self.experiments
            for point in self._shown(experiment, view)
        )
