"""The series of an experiment's analyses through which examples can be followed."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from dirichlens.figures.curve_data import in_order
from dirichlens_backend.pages._curves import CurvePlots
from dirichlens_store.kinds import kind_named
from dirichlens_store.mixture import MOST_IN_FLOW


class Series(NamedTuple):
    analyses: list[str]
    names: list[str]
    notices: list[str]


def series_of(curves: CurvePlots) -> dict[str, Series]:
    """Along each curve, and then across the curves at each position. Of like analyses, the newest counts."""
    along: dict[str, dict[float, tuple[str, str]]] = defaultdict(dict)
    across: dict[float, dict[str, tuple[str, str]]] = defaultdict(dict)
    axis = curves.experiments[0].axis
    for experiment in curves.experiments:
        points = [
            point
            for point in curves.points[experiment.id]
            if kind_named(point.kind).partitions and (point.view, point.state) == ("examples", "done")
        ]
        copies = Counter(condition for condition, _ in {(it.condition, it.copy_number) for it in points})
        conditions = in_order(point.condition for point in points)
        for point in sorted(points, key=lambda it: (bool(it.control), conditions.index(it.condition))):
            repeated = copies[point.condition] > 1
            curve = curves.name(experiment, point.condition, f"copy {point.copy_number}" * repeated)
            place = point.layer or point.name if axis in ("layer", "depth") else f"{axis} {point.position:g}"
            along[curve][point.position] = point.analysis_id, place
            across[point.position][curve] = point.analysis_id, curve
    found = {
        f"Along {curve or f'the {axis}s'}": [at[each] for each in sorted(at)] for curve, at in along.items()
    }
    found |= {f"Across {axis} {position:g}": list(across[position].values()) for position in sorted(across)}
    return {title: _thinned(stages) for title, stages in found.items() if len(stages) > 1}


def _thinned(stages: list[tuple[str, str]]) -> Series:
    kept = np.linspace(0, len(stages) - 1, min(len(stages), MOST_IN_FLOW)).round().astype(int)
    notices = [f"These are {len(kept)} of {len(stages)} analyses, evenly spaced."] * (len(kept) < len(stages))
    return Series([stages[at][0] for at in kept], [stages[at][1] for at in kept], notices)
