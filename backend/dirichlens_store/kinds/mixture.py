"""The Dirichlet-process Gaussian mixture, as a kind of analysis."""

from collections.abc import Sequence

from dirichlens.errors import InputError
from dirichlens.options import FitOptions
from dirichlens.preparation.prepared import modelled_dims
from dirichlens_store.kinds import AnalysisKind
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Representation

_COMPONENTS = 400
_TRACES = 8


def _dims(options: FitOptions, representation: Representation) -> int:
    """The most dimensions that the reduction can keep."""
    return modelled_dims(representation.rows, representation.columns, options.dims, options.covariance)


def check(options: FitOptions, inputs: Sequence[Representation], settings: Settings) -> None:
    limits = [
        ("chains", options.chains, settings.max_chains),
        ("sweeps", options.sweeps, settings.max_sweeps),
    ]
    if options.covariance == "full":
        limits.append(("dims", _dims(options, inputs[0]), settings.max_dims))
    for name, value, limit in limits:
        if value > limit:
            raise InputError(
                f"{name}: {value:,} is more than this server's limit of {limit:,} "
                f"(DIRICHLENS_MAX_{name.upper()})."
            )


def memory(options: FitOptions, inputs: Sequence[Representation]) -> float:
    rows, columns, dims = inputs[0].rows, inputs[0].columns, _dims(options, inputs[0])
    reduction = 8 * 3 * min(rows, columns) ** 2 if dims < columns else 0
    per_component = dims**2 if options.covariance == "full" else dims
    chain = min(rows, _COMPONENTS) * 8 * 6.5 * per_component + 60 * rows
    # Traces are held about three times while a checkpoint is written.
    kept = 6 * rows * min(options.draws, options.sweeps) + 3 * 8 * _TRACES * options.sweeps
    return 4 * rows * columns + max(reduction, 8 * 3 * rows * dims + options.chains * (chain + kept))


def extend(options: FitOptions, more: int) -> FitOptions:
    # The default warm-up follows the number of sweeps, and must stay where it was.
    changes = {"sweeps": options.sweeps + more, "warmup": options.warmup_sweeps, "stop_when_stable": False}
    return FitOptions.checked(**options.model_dump() | changes)


KIND = AnalysisKind(
    name="mixture",
    options=FitOptions,
    total=lambda options: options.sweeps,
    check=check,
    memory=memory,
    extend=extend,
    stops_early=True,
)
