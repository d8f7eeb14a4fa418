"""The affine map between a user's columns and the modelled dimensions."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from scipy import linalg

from dirichlens.arrays import Array, Floats
from dirichlens.column_names import Names, in_fitted_order, names_of
from dirichlens.errors import InputError
from dirichlens.preparation.checks import as_matrix, row_chunks, take_columns
from dirichlens.preparation.columns import Columns, in_single_precision, second_moments
from dirichlens.preparation.krylov import leading_axes
from dirichlens.preparation.scaling import unit_length

# Beyond this many columns the matrix of second moments costs more than a randomised decomposition.
_MOST_EXACT_COLUMNS = 2048
_BLOCKS = 6


@dataclass(frozen=True)
class Projection:
    """Keeps some columns and, if it has `axes`, projects them about `origin`."""

    kept: Array
    origin: Floats
    """One value per original column. Dropped constant columns are restored from it."""
    axes: Floats | None = None
    """Kept columns x dimensions. They include the `weights`."""
    weights: Floats | None = None
    """What each kept column was multiplied by before the axes were found."""
    unit_rows: bool = False
    """Whether every row is first scaled to unit length."""
    dependent: Array | None = None
    regression: Floats | None = None
    """Kept columns x `dependent` columns, about `origin`."""
    remainder_axes: Array | None = None
    """Original columns x the main directions of what it throws away. See `remainder.py`."""
    remainder_spreads: Floats | None = None
    """Along each of those, and last along any other."""
    names: Array | None = None
    """Of the original columns, if they had any."""

    @property
    def columns(self) -> int:
        """The number of original columns."""
        return len(self.origin)

    @property
    def dims(self) -> int:
        """The number of modelled dimensions."""
        return len(self.kept) if self.axes is None else int(self.axes.shape[1])

    @property
    def arrays(self) -> dict[str, Array]:
        """To be stored, for `among`."""
        return {name: np.asarray(value) for name, value in vars(self).items() if value is not None}

    @classmethod
    def among(cls, arrays: Mapping[str, Array]) -> "Projection | None":
        own: dict[str, Any] = {each.name: arrays[each.name] for each in fields(cls) if each.name in arrays}
        return replace(cls(**own), unit_rows=bool(own.get("unit_rows"))) if own else None

    @property
    def inverse(self) -> Floats:
        """Dimensions x kept columns: the way back along the `axes`."""
        assert self.axes is not None
        return self.axes.T if self.weights is None else self.axes.T / self.weights / self.weights

    def read(self, rows: Any) -> Array:
        """Check rows with the original columns, and give them the length that the fitted ones were given."""
        matrix = as_rows(rows, self.columns, self.names)
        return unit_length(matrix) if self.unit_rows else matrix

    def named(self, names: Names) -> "Projection":
        return self if names is None else replace(self, names=np.array(list(names), str))

    def knows(self, rows: Any) -> bool:
        """Whether some of these rows' columns are named as the original ones are."""
        return self.names is not None and not set(_names(rows) or ()).isdisjoint(self.names)

    def narrowed(self, dims: Array) -> "Projection":
        """The projection on those of its dimensions."""
        if len(dims) == self.dims:
            return self
        bare = replace(self, dependent=None, regression=None, remainder_axes=None, remainder_spreads=None)
        return (
            replace(bare, kept=self.kept[dims])
            if self.axes is None
            else replace(bare, axes=self.axes[:, dims])
        )

    def apply(self, rows: Any) -> Floats:
        """Map rows with the original columns to the modelled dimensions."""
        matrix = self.read(rows)
        result = np.empty((len(matrix), self.dims))
        for part in row_chunks(matrix):
            chunk = take_columns(matrix[part], self.kept)
            result[part] = chunk if self.axes is None else (chunk - self.origin[self.kept]) @ self.axes
        return result

    def restore(self, points: Floats) -> Floats:
        """Map modelled points back to the original columns."""
        result = np.tile(self.origin, (len(points), 1))
        if self.axes is None:
            result[:, self.kept] = points
        else:
            result[:, self.kept] += points @ self.inverse
        if self.regression is not None:
            result[:, self.dependent] += (points - self.origin[self.kept]) @ self.regression
        return result


def _values(rows: Any) -> Any:
    """A `Representation`'s. Anything else stays as it is."""
    return rows.values if hasattr(rows, "source_rows") and not hasattr(rows, "columns") else rows


def _names(rows: Any) -> list[str] | None:
    """One row of a data frame has the columns' names as its keys."""
    return list(map(str, rows.keys())) if hasattr(rows, "keys") else names_of(rows)


def width_of(rows: Any) -> int:
    matrix = as_matrix(values := _values(rows), name="the rows to score", min_rows=1)
    return int(matrix.shape[np.ndim(values) > 1])


def as_rows(rows: Any, columns: int, names: Names = None) -> Array:
    """Rows to be scored, with the fitted data's columns in their order. A vector of that width is one row."""
    matrix, given = as_matrix(values := _values(rows), name="the rows to score", min_rows=1), names_of(rows)
    if np.ndim(values) == 1 and columns > 1:
        matrix, given = matrix.T, _names(rows)
    if matrix.shape[1] != columns:
        raise InputError(f"The rows to score have {matrix.shape[1]} columns, but the data had {columns}.")
    return in_fitted_order(matrix, given, names)


def selection(matrix: Array, columns: Columns, kept: Array) -> Projection:
    """Keep the columns `kept` as they are, and remember how the other varying ones follow from them."""
    varying = columns.varying
    is_kept = np.isin(varying, kept)
    if is_kept.all():
        return Projection(kept, columns.mean)
    moments = second_moments(matrix, varying, columns.mean)[is_kept]
    scale = columns.spread[kept, None]
    regression = np.linalg.solve(moments[:, is_kept] / scale / scale.T, moments[:, ~is_kept] / scale) / scale
    return Projection(kept, columns.mean, dependent=varying[~is_kept], regression=regression)


def principal(
    matrix: Array, columns: Columns, dims: int, weights: Floats, noise: Floats, *, centre: bool
) -> tuple[Projection, Floats]:
    """Project on at most `dims` principal axes of the weighted columns. Also give the projected rows.

    `noise` is what each varying column is going to get. Without it, no axis is kept that could be rounding.
    """
    kept, origin = columns.varying, columns.mean.copy()
    if not centre:
        origin[kept] = 0
    dims = min(dims, len(kept), len(matrix) - 1)
    if len(kept) <= _MOST_EXACT_COLUMNS:
        moments = second_moments(matrix, kept, origin) * weights * weights[:, None]
        axes, finest = (
            linalg.eigh(moments, subset_by_index=(len(kept) - dims, len(kept) - 1))[1][:, ::-1],
            1e-7,
        )
    else:
        # One float32 copy is nearly all the memory this takes.
        unit = float((np.hypot(columns.spread, columns.mean - origin)[kept] * weights).max())
        shifted = in_single_precision(matrix, kept, origin, unit / weights)
        axes, finest = leading_axes(shifted, dims, blocks=_BLOCKS), 1e-5
    axes = weights[:, None] * axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dims)])
    points = Projection(kept, origin, axes).apply(matrix)
    if noise.any():
        # Units of unlike spread get unlike noise, which would otherwise correlate the thin axes.
        along = noise[:, None] * axes
        turn = descending_axes(points.T @ points / len(points) + along.T @ along)
        return Projection(kept, origin, axes @ turn, weights), points @ turn
    # Without centring the axes' scores are correlated, so each is judged by what it adds to the earlier ones.
    added = np.abs(np.diag(np.linalg.qr(points - points.mean(axis=0), mode="r"))) / np.sqrt(len(matrix))
    rounding = np.sqrt(np.square(columns.noise[kept]) @ np.square(axes))
    real = added > np.maximum(rounding, finest * added.max())
    return Projection(kept, origin, np.ascontiguousarray(axes[:, real]), weights), points.compress(
        real, axis=1
    )


def descending_axes(moments: Floats) -> Floats:
    """The eigenvectors, from the largest value down, each with its largest entry positive."""
    axes = np.linalg.eigh(moments)[1][:, ::-1]
    return np.asarray(axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))]))
