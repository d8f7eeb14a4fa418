"""What a mixture analysis has sampled: traces, seatings, and each row's component, and how it compares."""

from enum import StrEnum
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model

from dirichlens.figures.thinning import extremes
from dirichlens.fitting.comparison import Difference, difference
from dirichlens.fitting.held_out import SPANS
from dirichlens.fitting.stored import typed_traces
from dirichlens.options import FitOptions
from dirichlens.quantities import HELD_OUT, TRACES, quantity
from dirichlens_backend.dependencies import Count, StoreDep
from dirichlens_store import analyses, mixture, traces
from dirichlens_store.columns import dump_json
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.views import ApiModel

router = APIRouter(prefix="/analyses/{id}", tags=["mixtures"])

TraceName = StrEnum("TraceName", TRACES)  # type: ignore[misc]
HeldOutName = StrEnum("HeldOutName", list(SPANS))  # type: ignore[misc]
Chains = list[list[float | None]]


class _TraceSpan(ApiModel):
    """Each trace has one list for each chain. Sweeps count from 0, and one with no value has null."""

    start: int
    stop: int
    warmup: int
    seq: int
    """Open the event stream with this as `after` to get the sweeps that follow."""
    sweep: dict[str, list[list[int]]] | None
    """If the traces were thinned, the sweep of each value."""


_CHAINS: dict[str, Any] = {
    name: (Chains, Field(default_factory=list, description=quantity(name).explanation)) for name in TRACES
}
Trace = create_model("Trace", __base__=_TraceSpan, __doc__=_TraceSpan.__doc__, **_CHAINS)


class Assignments(ApiModel):
    total: int
    rows: list[int]
    """Row numbers in the representation, from 0. Held-out rows are left out."""
    components: list[int]
    certainty: list[float]
    """From 0 to 1: how much the row's component here overlaps its component in the kept draws."""
    labels: list[Any] | None


class Seatings(ApiModel):
    seatings: list[dict[str, Any]]


@router.get("/trace", response_model=Trace)
def get_trace(
    store: StoreDep,
    id: str,
    start: Count = 0,
    stop: Annotated[int | None, Query(ge=0, lt=2**53)] = None,
    points: Annotated[
        int | None, Query(ge=4, le=10**6, description="Thin each chain to about this many.")
    ] = None,
    names: Annotated[list[TraceName] | None, Query(max_length=100, description="By default all.")] = None,
) -> Response:
    """The traces so far. Thinning keeps the lowest and the highest value of each stretch."""
    with store.read() as session:
        job = analyses.get(session, id, MIXTURE)
    warmup, (seq, found) = FitOptions.checked(**job.options).warmup_sweeps, traces.so_far(store, job)
    sampled = next(iter(found.values())).shape[1]
    stop = sampled if stop is None else min(stop, sampled)
    start = min(start, stop)
    sweep: dict[str, Any] | None = None if points is None or stop - start <= points else {}
    body: dict[str, Any] = {"start": start, "stop": stop, "warmup": warmup, "seq": seq, "sweep": sweep}
    wanted = {str(name): found[name][:, start:stop] for name in names or TRACES}
    for name, values in typed_traces(wanted).items():
        chains = list(values)
        if sweep is not None and points is not None:
            kept = [extremes(chain, points) for chain in chains]
            chains = [chain[indices] for chain, indices in zip(chains, kept, strict=True)]
            sweep[name] = [indices + start for indices in kept]
        body[name] = chains
    # Millions of numbers: checking each against the model would take most of the time.
    return Response(dump_json(body), media_type="application/json")


@router.get("/assignments")
def get_assignments(
    store: StoreDep, id: str, offset: Count = 0, limit: Annotated[int, Query(ge=1, le=10**6)] = 100_000
) -> Assignments:
    """Each row's component in the summary partition of a finished analysis."""
    fit, wanted = mixture.fit(store, id), slice(offset, offset + limit)
    return Assignments(
        total=len(fit.labels),
        rows=fit.prepared.rows[wanted].tolist(),
        components=fit.labels[wanted].tolist(),
        certainty=fit.certainty[wanted].tolist(),
        labels=None if fit.user_labels is None else fit.user_labels[wanted].tolist(),
    )


@router.get("/compare/{other}")
def compare_analyses(
    store: StoreDep,
    id: str,
    other: str,
    paired: Annotated[bool | None, Query(description="By default, where the rows may be the same.")] = None,
    measure: HeldOutName = HeldOutName(HELD_OUT),  # noqa: B008
) -> Difference:
    """This analysis's held-out score minus the other's, with a 95% interval. It is live while they run."""
    return difference([mixture.scored(store, id)], [mixture.scored(store, other)], paired, measure)


@router.get("/seatings")
def get_seatings(store: StoreDep, id: str) -> Seatings:
    """The restaurant over time: for each recorded `sweep`, every chain's `tables` and their `sizes`."""
    return Seatings(seatings=mixture.seatings(store, id))
