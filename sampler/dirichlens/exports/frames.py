"""The tables of a mixture analysis and of an experiment. Chains, sweeps and rows count from 0."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dirichlens.arrays import Array
from dirichlens.quantities import BEYOND, measures_in, quantity

_PLACE = ["condition", "position", "layer", "copy", "name", "view", "control"]
_PLACE += ["dims", "scored_dims", "kind", "state", "verdict"]
_IDS = ["analysis_id", "representation_id"]
_BOUNDS = {"mean": "", "low": "_low", "high": "_high", "mcse": "_mcse", "minimum": "_min", "maximum": "_max"}


def trace_frame(trace: Mapping[str, Array], warmup: int) -> pd.DataFrame:
    """One row for each sweep of each chain."""
    chain, sweep = np.indices(trace["components"].shape).reshape(2, -1)
    columns = {
        name: values.ravel().astype(int if quantity(name).whole and np.isfinite(values).all() else float)
        for name, values in trace.items()
    }
    return pd.DataFrame({"chain": chain, "sweep": sweep, "warmup": sweep < warmup, **columns})


def curves_frame(points: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """One row for each analysis, from the points of an experiment's curves or of a study's."""
    points = list(points)
    place, ids = (
        pd.DataFrame(points, columns=[name for name in names if not points or name in points[0]])
        for names in (_PLACE, _IDS)
    )
    measures = pd.DataFrame([measure_columns(point["measures"]) for point in points])
    # Points have different attributes, whose columns must not depend on which point comes first.
    order = sorted(measures, key=lambda name: re.sub("_(low|high)$", "", str(name)) * (":" in str(name)))
    return pd.concat([place, measures[order], ids], axis=1)


def training_frame(networks: Iterable[tuple[str, str, Any]]) -> pd.DataFrame:
    """Each network's name, condition and training curve, which may be given as rows or as columns."""
    rows = [
        {"network": name, "condition": condition, **row}
        for name, condition, curve in networks
        for row in pd.DataFrame(curve).to_dict("records")
    ]
    return pd.DataFrame(rows, columns=None if rows else ["network", "condition", "epoch"])


def measure_columns(report: Mapping[str, Any]) -> dict[str, Any]:
    """Spread each measure in a report over columns: relative_entropy, relative_entropy_low, and so on.

    The score at the other blurs is left to each analysis's own table.
    """
    return {
        name + suffix: measure[bound]
        for name, measure in measures_in(report).items()
        if name == BEYOND or not quantity(name).detail
        for bound, suffix in _BOUNDS.items()
        if bound in measure
    }
