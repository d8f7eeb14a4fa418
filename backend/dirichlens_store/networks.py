"""The networks of a study: how each one's training stands, and the images decoded from it."""

from collections import defaultdict

from pydantic import ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from dirichlens.studies.plan import GRID_TITLES, GRIDS, TRAINED, TRAINING
from dirichlens_store.tables import Artifact, Job, Progress, State
from dirichlens_store.views import ApiModel


class Grid(ApiModel):
    name: str
    title: str
    url: str
    """The PNG, relative to the server's root."""


class Network(ApiModel):
    model_config = ConfigDict(serialize_by_alias=True)
    id: str
    """That of the job which trains it."""
    name: str
    condition: str
    copy_number: int | None = Field(alias="copy")
    beta: float | None
    state: State
    error: str | None
    epoch: float
    epochs: float
    curve: dict[str, list[float | None]]
    """Equally long lists: `epoch` and `loss`, then `accuracy` on the labels being learnt and `test_accuracy`
    for a CNN, or `reconstruction` and `penalty` for a VAE."""
    grids: list[Grid]


def networks(
    session: Session, experiment_id: str, *, curves: bool = True, limit: int | None = None, offset: int = 0
) -> list[Network]:
    """In the study's order within each copy, so that a short list still has every condition."""
    query = select(Job).where(Job.experiment_id == experiment_id, Job.kind.in_(TRAINED))
    jobs = sorted(session.scalars(query), key=lambda job: job.options["place"])[offset:][:limit]
    rows = _curves(session, [job.id for job in jobs] if curves else [])
    grids = _grids(session, experiment_id)
    return [
        Network.model_validate(
            vars(job)
            | {"copy": None, "beta": None, **job.options["network"], "condition": _title(job)}
            | {"epoch": job.completed, "epochs": job.total, "curve": rows[job.id]}
            | {"grids": grids[job.options["place"]]}
        )
        for job in jobs
    ]


def _title(job: Job) -> str:
    study, network = TRAINED[job.kind]
    return str(network(**job.options["network"]).title(study.model_construct(**job.options["study"])))


def _curves(session: Session, ids: list[str]) -> dict[str, dict[str, list[float | None]]]:
    curves: dict[str, dict[str, list[float | None]]] = defaultdict(dict)
    query = select(Progress.job_id, Progress.data).where(Progress.job_id.in_(ids), Progress.name == TRAINING)
    for id, row in session.execute(query.order_by(Progress.job_id, Progress.seq)):
        for name, value in row.items():
            curves[id].setdefault(name, []).append(value)
    return curves


def _grids(session: Session, experiment_id: str) -> dict[int, list[Grid]]:
    finished = select(Job.id, Job.options).join(Artifact, Artifact.job_id == Job.id)
    query = finished.where(Job.experiment_id == experiment_id, Artifact.name == f"{GRIDS}prior")
    grids = defaultdict(list)
    for id, options in session.execute(query):
        grids[options["place"]] = [
            Grid(name=name, title=title, url=f"/api/v1/jobs/{id}/artifacts/{GRIDS}{name}")
            for name, title in GRID_TITLES.items()
        ]
    return grids
