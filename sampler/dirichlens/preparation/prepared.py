"""Check, clean and reduce a representation, and tell the user what was done."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from dirichlens.arrays import Array, Floats, pack, unpack
from dirichlens.errors import InputError
from dirichlens.options import Covariance, Dims
from dirichlens.preparation.checks import as_matrix
from dirichlens.preparation.columns import Columns, describe, independent
from dirichlens.preparation.projection import Projection, principal, selection

_KIND, _VERSION = "prepared matrix", 1
_AUTO_DIMS = 64
_MOST_NAMED = 12
# Each component of the full model keeps a triangle of this size squared.
_MOST_FULL_DIMS = 2048


@dataclass(frozen=True)
class Prepared:
    """The matrix that is modelled, and how it came from the user's."""

    values: Floats
    projection: Projection
    notices: tuple[str, ...]
    rows: Array
    """Where each modelled row stands in the user's matrix."""
    held_out: Floats
    """The other rows, in the modelled dimensions."""

    def to_bytes(self) -> bytes:
        """Serialise, for `from_bytes`."""
        arrays = {name: array for name, array in vars(self.projection).items() if array is not None}
        arrays |= {"values": self.values, "rows": self.rows, "held_out": self.held_out}
        return pack(_KIND, _VERSION, {"notices": self.notices}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        fields, arrays = unpack(_KIND, _VERSION, data)
        values, rows, held_out = (arrays.pop(name) for name in ("values", "rows", "held_out"))
        # Kernels check no bounds, and an archive may come from anywhere.
        if values.ndim != 2 or values.dtype != np.float64 or not np.isfinite(values).all():
            raise InputError("The stored matrix is damaged.")
        return cls(values, Projection(**arrays), tuple(fields["notices"]), rows, held_out)


def modelled_dims(rows: int, columns: int, dims: Dims, covariance: Covariance = "full") -> int:
    """The most dimensions that `prepare` can give a matrix of this shape."""
    if dims == "auto" and covariance == "full":
        return min(columns, _AUTO_DIMS, max(1, rows // 4))
    return min(columns, dims) if isinstance(dims, int) else columns


def prepare(
    X: Any,
    *,
    dims: Dims = "auto",
    centre: bool = True,
    covariance: Covariance = "full",
    holdout: float = 0.0,
    seed: int = 0,
) -> Prepared:
    """Drop what carries no information and reduce what is too wide. `X` is never changed."""
    # BLAS adds in another order with more threads, and a last bit here would change every draw.
    with threadpool_limits(1, "blas"):
        return _prepare(as_matrix(X), dims, centre, covariance, holdout, seed)


def _prepare(
    whole: Array, dims: Dims, centre: bool, covariance: Covariance, holdout: float, seed: int
) -> Prepared:
    rows, others = _set_aside(len(whole), holdout, seed)
    matrix = whole[rows] if len(others) else whole
    columns = describe(matrix)
    varying = columns.varying
    if not len(varying):
        raise InputError("Every column is constant: all rows are the same, so there is nothing to model.")
    notices = []
    if len(varying) < matrix.shape[1]:
        notices.append(f"Dropped {_named(np.setdiff1d(np.arange(matrix.shape[1]), varying), 'constant')}.")

    wanted = modelled_dims(len(matrix), len(varying), dims, covariance)
    if covariance == "full" and wanted > _MOST_FULL_DIMS:
        raise InputError(
            f"{wanted} dimensions are too many for full covariance (at most {_MOST_FULL_DIMS}). "
            'Reduce them with dims, or choose covariance="diagonal".'
        )
    if isinstance(dims, int) or wanted < len(varying):
        projection = _reduce(matrix, columns, dims if isinstance(dims, int) else wanted, centre, notices)
    else:
        projection = _select(matrix, columns, covariance, notices)

    values = projection.apply(matrix)
    notices += _cautions(values, covariance)
    held_out = projection.apply(whole[others]) if len(others) else np.empty((0, projection.dims))
    return Prepared(values, projection, tuple(notices), rows, held_out)


def _set_aside(count: int, share: float, seed: int) -> tuple[Array, Array]:
    aside = max(1, round(count * share)) if share else 0
    if count - aside < 2:
        raise InputError(f"Holding out {aside} of {count} rows leaves fewer than 2 to model.")
    order = np.random.default_rng(seed).permutation(count)
    return np.sort(order[aside:]), np.sort(order[:aside])


def _reduce(matrix: Array, columns: Columns, dims: int, centre: bool, notices: list[str]) -> Projection:
    projection, share = principal(matrix, columns, dims, centre=centre)
    if not projection.dims:
        raise InputError("The rows differ by rounding only. Save the activations with more precision.")
    notices.append(
        f"Reduced {len(projection.kept)} columns to {projection.dims} principal "
        f"{'axis' if projection.dims == 1 else 'axes'}, with {share:.1%} of the variance."
    )
    if projection.dims < dims:
        notices.append(
            f"The data's numerical rank is {projection.dims}, so fewer than {dims} dimensions were kept: "
            "more would be rounding noise. Measures compare only between equal dimensions."
        )
    return projection


def _select(matrix: Array, columns: Columns, covariance: Covariance, notices: list[str]) -> Projection:
    kept = independent(matrix, columns) if covariance == "full" else columns.varying
    projection = selection(matrix, columns, kept)
    if projection.dependent is not None:
        notices.append(
            f"Dropped {_named(projection.dependent, 'linearly dependent')}: "
            f"earlier columns determine {'it' if len(projection.dependent) == 1 else 'them'}."
        )
    return projection


def _cautions(values: Floats, covariance: Covariance) -> list[str]:
    rows, dims = values.shape
    notices = []
    # Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
    repeated = rows - len({hash((row + 0.0).tobytes()) for row in values})
    if repeated > max(1, rows // 100):
        notices.append(
            f"{repeated} of {rows} rows repeat an earlier row. Repeats form very tight components, "
            "which raise the relative entropy; remove them unless they are part of what you study."
        )
    if covariance == "full" and dims > max(1, rows / 4):
        notices.append(
            f"{rows} rows are few for {dims} dimensions, so the result depends much on the prior. "
            'Use fewer dimensions, or covariance="diagonal".'
        )
    return notices


def _named(columns: Array, kind: str) -> str:
    listed = ", ".join(map(str, columns[:_MOST_NAMED]))
    if len(columns) == 1:
        return f"{kind} column {listed} (counting from 0)"
    rest = f" and {len(columns) - _MOST_NAMED} more" if len(columns) > _MOST_NAMED else ""
    return f"{len(columns)} {kind} columns ({listed}{rest}, counting from 0)"
