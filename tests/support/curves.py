"""An experiment whose curves of the fitted score have given values, without the cost of measuring them."""

import numpy as np

from dirichlens.quantities import FITTED
from dirichlens.results.report import Estimate
from dirichlens_store import jobs
from tests.support.seed import add_representation


def add_curve(store, experiment_id, condition, x, y, error=0.05, **fields):
    """A representation at each position, with the summary of a finished mixture. Returns their ids.

    They are in the neuron view, for which an experiment's page opens none of the fits that these lack.
    """
    ids = []
    for position, value in zip(map(float, x), map(float, y), strict=True):
        place = {"experiment_id": experiment_id, "condition": condition, "position": position}
        layer = add_representation(
            store, np.eye(3), name=f"{condition} {position:g}", view="neurons", **place, **fields
        )
        estimate = Estimate.with_error(value, error).model_dump()
        with store.write() as session:
            placed = {"name": layer.name, "experiment_id": experiment_id, "inputs": [layer]}
            job = jobs.submit(session, "mixture", {}, is_analysis=True, **placed)
            job.state, job.turn = "done", None
            job.summary = {"verdict": "converged", "notices": [], "dims": 3, "rows": 3, FITTED: estimate}
        ids.append(layer.id)
    return ids
