"""The curves that run through some representations, as numbers with errors."""

from collections.abc import Sequence

import numpy as np

from dirichlens.errors import InputError
from dirichlens.figures.curve_data import (
    Knot,
    Reading,
    as_unsampled,
    cautions,
    comparable,
    control_of,
    dims_for,
    gather,
    leading,
    left_out,
)
from dirichlens.gp.alignment.curves import MOST_CURVES, Curves, checked_curves
from dirichlens.quantities import COARSE, HELD_OUT, quantity
from dirichlens.results.report import VERDICTS, Z
from dirichlens_store.kinds.declaration import Measured
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.tables import ENDED, Representation
from dirichlens_store.views import CurvePoint


def curves_through(
    owners: Measured, inputs: Sequence[Representation], measure: str | None, chosen: Sequence[str] | None
) -> Curves:
    """Those named in `chosen`, or else the dashboard's in the order of `inputs`: controls only if need be."""
    titles = {each.id: each.name if len(owners) > 1 else "" for each in owners}
    if len(set(titles.values())) < len(titles):
        titles = {id: f"{title} ({id[:4]})" for id, title in titles.items()}
    both_views = len({each.view for each in inputs}) > 1
    names = {
        it.id: " · ".join(filter(None, (titles[it.experiment_id], it.condition, it.view * both_views)))
        or "No condition"
        for it in inputs
    }
    order = list(dict.fromkeys(names.values()))
    points = [it for each in owners.values() for it in each if it.representation_id in names]
    points.sort(key=lambda point: order.index(names[point.representation_id]))

    def readings(wanted: str) -> list[Reading]:
        return _readings([point for point in points if point.state == "done"], names, wanted)

    measure = measure or (COARSE if leading(readings) == COARSE else HELD_OUT)
    wanted = _choose(gather(readings(measure)), chosen, measure)
    missing = [] if chosen else left_out(readings, measure)
    used = {names[run.name] for knots in wanted.values() for knot in knots for run in knot.runs}
    points = [it for it in points if names[it.representation_id] in used]
    shown, notices = comparable(readings, measure)
    notices = missing + [each for each in notices if not missing or each not in left_out(readings, measure)]
    if shown != measure:
        wanted = _choose(gather(readings(shown)), chosen, shown)
    runs = [run for knots in wanted.values() for knot in knots for run in knot.runs]
    axis = " or ".join(dict.fromkeys(each.axis for each in owners))
    notices += cautions(runs, axis)
    if doubtful := sum(run.verdict in ("too_short", "disagree") for run in runs):
        notices.append(
            f"{doubtful} of the {len(runs)} analyses behind these curves ran too briefly or disagreed."
        )
    if any(point.state not in ENDED and point.kind == MIXTURE.name for point in points):
        notices.append("Some analyses had not finished, and are left out. Rerun this once they have.")
    given = {name: np.transpose([_pooled(knot) for knot in knots]) for name, knots in wanted.items()}
    return Curves(checked_curves(given), axis.capitalize(), quantity(shown).axis, notices)


def _readings(points: Sequence[CurvePoint], names: dict[str, str], measure: str) -> list[Reading]:
    """Each is named by its representation's id."""
    having = [point for point in points if measure in point.measures]
    found = []
    for point in [point for point in having if point.kind == MIXTURE.name] or having:
        if (value := point.measures[measure]).mean is not None:
            low, high = (value.mean if end is None else end for end in (value.low, value.high))
            found.append(
                Reading(
                    names[point.representation_id],
                    point.position,
                    value.mean,
                    low,
                    high,
                    point.verdict if point.verdict in VERDICTS else "too_short",
                    name=point.representation_id,
                    dims=dims_for(measure, point.dims, point.scored_dims),
                    **point.model_dump(include={"view", "settings", "rows", "reduced", "control"}),
                )
            )
    if quantity(measure).sampled:
        return found
    # Analyses of one layer all give the same value, and are no repeats.
    return list({each.name: as_unsampled(each) for each in found}.values())


def _choose(
    found: dict[str, list[Knot]], chosen: Sequence[str] | None, measure: str
) -> dict[str, list[Knot]]:
    known = ", ".join(map(repr, found))
    if not found:
        raise InputError(
            f"No finished analysis of these representations has the measure {quantity(measure).label!r}. "
            "Analyse them first, or choose another."
        )
    if missing := [name for name in chosen or () if name not in found]:
        raise InputError(f"There is no curve {missing[0]!r}. The curves are {known}.")
    main = [name for name, knots in found.items() if not control_of(knots)]
    usual = main if main[1:] else [name for name, knots in found.items() if control_of(knots) != "input"]
    wanted = {name: found[name] for name in chosen or usual}
    if not 2 <= len(wanted) <= MOST_CURVES:
        raise InputError(
            f"An alignment takes 2 to {MOST_CURVES} different curves, one for each condition, "
            f"not {len(wanted)}. These representations make {known}."
        )
    return wanted


def _pooled(knot: Knot) -> tuple[float, float, float]:
    """Position, mean and error. Repeats may share their rows, so only their scatter averages out."""
    means = [run.mean for run in knot.runs]
    within = np.mean([((run.high - run.low) / (2 * Z)) ** 2 for run in knot.runs])
    between = np.var(means, ddof=1) / len(means) if len(means) > 1 else 0
    return knot.position, knot.mean, float(np.sqrt(within + between))
