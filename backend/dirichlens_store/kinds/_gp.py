"""What the Gaussian-process kinds of analysis have in common."""

from collections.abc import Sequence
from typing import TypeVar

from dirichlens.gp.inputs import check_shapes
from dirichlens.gp.options import BoundOptions, LatentOptions
from dirichlens.preparation.prepared import modelled_dims
from dirichlens_store.kinds import AnalysisKind
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Representation

Extended = TypeVar("Extended", bound=BoundOptions)


def check_rows(options: BoundOptions, inputs: Sequence[Representation], settings: Settings) -> None:
    check_shapes(
        [each.name for each in inputs], [each.rows for each in inputs], [each.view for each in inputs]
    )


def extend(options: Extended, more: int) -> Extended:
    return options.checked(**options.model_dump() | {"steps": options.steps + more})


def memory(options: BoundOptions, inputs: Sequence[Representation], kernels: int, columns: int) -> float:
    """Bytes for that many kernels and modelled columns, if all restarts take their steps at once."""
    rows, pairs = inputs[0].rows, options.inducing**2 / 2
    batch = min(options.batch, rows)
    step = kernels * (batch * (pairs + 30 * options.latent_dims) + 10 * options.inducing * columns)
    # A checkpoint holds the latents' three arrays twice more while it is written.
    restart = step + 9 * options.latent_dims * rows
    return 8 * (
        options.restarts * restart + 4 * rows * columns + 3 * rows * sum(each.columns for each in inputs)
    )


def latent_kind(name: str, inputs: tuple[int, int]) -> AnalysisKind[LatentOptions]:
    def needed(options: LatentOptions, views: Sequence[Representation]) -> float:
        columns = sum(modelled_dims(view.rows, view.columns, options.dims) for view in views)
        return memory(options, views, len(views), columns)

    return AnalysisKind(
        name=name,
        options=LatentOptions,
        total=lambda options: options.steps,
        inputs=inputs,
        queue="gpu",
        check=check_rows,
        memory=needed,
        extend=extend,
    )
