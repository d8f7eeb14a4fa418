"""A study's settings, its networks' training curves, and the images that VAEs decode."""

from typing import Any

import plotly.graph_objects as go
from sqlalchemy.orm import Session

from dirichlens.figures.curve_data import in_order
from dirichlens.figures.training import Training, draw_training
from dirichlens_frontend.experiment_kinds import about
from dirichlens_store.networks import Network, networks
from dirichlens_store.tables import Dataset, Experiment

# A study lists one copy of every network first, so these stand for all its conditions.
_DRAWN = 100


def settings(session: Session, experiment: Experiment) -> dict[str, Any]:
    """Those of its study, where an upload stands under its name in place of the data set that it replaced."""
    spec = dict(experiment.spec or {})
    if id := spec.pop("dataset_id", None):
        upload = session.get(Dataset, id)
        name = upload.name if upload else "an upload that is no longer here"
        spec = {"dataset": name} | {key: value for key, value in spec.items() if key != "dataset"}
    return spec


def figure(session: Session, experiment: Experiment, measure: str) -> go.Figure | None:
    found = networks(session, experiment.id, limit=_DRAWN)
    if not any(value is not None for network in found for value in network.curve.get(measure, ())):
        return None
    order = in_order(each.condition for each in found)
    found.sort(key=lambda each: order.index(each.condition))
    # The copies of one network share a curve.
    curves = [Training(it.name, it.condition if it.copy_number else it.name, it.curve) for it in found]
    return draw_training(curves, measure)


def decoded(session: Session, experiment: Experiment) -> list[Network]:
    """The VAEs that have image grids."""
    found = networks(session, experiment.id, curves=False) if about(experiment.kind).decodes else []
    return [network for network in found if network.grids]
