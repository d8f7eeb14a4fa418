"""Using a finished mixture: the density of new rows, and draws from it."""

import math

from fastapi import APIRouter
from pydantic import Field

from dirichlens.errors import InputError
from dirichlens.options import Options
from dirichlens_backend.dependencies import StoreDep
from dirichlens_store import mixture
from dirichlens_store.settings import MIB
from dirichlens_store.views import ApiModel

# About a million numbers each way: JSON takes many times its own size once it is parsed.
router = APIRouter(prefix="/analyses/{id}", tags=["mixtures"], max_body_size=32 * MIB)

_MOST_ROWS = 10_000
_MOST_VALUES = 2**20


class ScoreRequest(Options):
    rows: list[list[float]] = Field(min_length=1, max_length=_MOST_ROWS, fail_fast=True)
    """Rows with the representation's own columns."""


class Scores(ApiModel):
    log_density: list[float | None]
    """In nats, in the modelled dimensions. It is null for a row so far out that its density is 0."""


class SampleRequest(Options):
    count: int = Field(100, ge=1, le=100_000)
    seed: int = Field(0, ge=0, lt=2**63)
    restore: bool = True
    """Map the draws back to the representation's columns. Otherwise they have the modelled dimensions."""


class Samples(ApiModel):
    rows: list[list[float]]


@router.post("/scores")
def score_rows(store: StoreDep, id: str, body: ScoreRequest) -> Scores:
    """The log posterior predictive density of each row. Nothing is stored."""
    scores = mixture.fit(store, id).score_samples(body.rows).tolist()
    return Scores(log_density=[score if math.isfinite(score) else None for score in scores])


@router.post("/samples")
def draw_samples(store: StoreDep, id: str, body: SampleRequest) -> Samples:
    """Draws from the posterior predictive. The same seed gives the same draws, and nothing is stored."""
    fit = mixture.fit(store, id)
    projection = fit.prepared.projection
    columns = projection.columns if body.restore else projection.dims
    if body.count * columns > _MOST_VALUES:
        raise InputError(
            f"count: with {columns:,} columns, one request draws at most {_MOST_VALUES // columns:,} rows. "
            "Ask again with another seed, or export the fit."
        )
    return Samples(rows=fit.sample(body.count, seed=body.seed, restore=body.restore).tolist())
