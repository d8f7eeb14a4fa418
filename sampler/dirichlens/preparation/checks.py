"""Turn what a user passed into a finite matrix, or say what is wrong with it and where."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError

# Sums of squares of larger values come too near the end of float64's range.
_LARGEST = 1e100
_CHUNK_CELLS = 1 << 21


def row_chunks(matrix: Array) -> Iterator[slice]:
    """Slices of rows small enough that a float64 copy of one costs little memory."""
    step = max(1, _CHUNK_CELLS // max(1, matrix.shape[1]))
    return (slice(start, start + step) for start in range(0, len(matrix), step))


def take_columns(matrix: Array, columns: Array) -> Array:
    """`matrix[:, columns]` for distinct columns. That would always copy, and transpose as it did."""
    return matrix if np.array_equal(columns, np.arange(matrix.shape[1])) else matrix.take(columns, axis=1)


def as_matrix(
    values: Any, *, name: str = "the array", min_rows: int = 2, column_names: Sequence[str] | None = None
) -> Array:
    """Return `values` as a finite 2-D float array, without a copy where possible. A vector is one column.

    Floats keep their precision, because the rank guard needs to know it.
    """
    if column_names is None and hasattr(values, "columns"):
        column_names = [column if isinstance(column, str) else "" for column in values.columns]
    matrix = _as_array(values, name)
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2:
        raise InputError(
            f"Expected rows x columns, but {name} has shape {matrix.shape}. "
            "Pool or flatten each example into one row."
        )
    if matrix.size == 0:
        raise InputError(f"There are no values in {name}: its shape is {matrix.shape}.")
    if len(matrix) < min_rows:
        count = "a single row" if len(matrix) == 1 else f"{len(matrix)} rows"
        raise InputError(f"At least {min_rows} rows are needed, but {name} has {count}.")
    matrix = _as_floats(matrix, name, column_names)
    _refuse_non_finite(matrix, name, column_names)
    return matrix


def as_labels(labels: Any, rows: int, *, name: str = "labels") -> Array:
    """Return one label per row, as numbers or as text."""
    array = _as_array(labels, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (rows,):
        found = f"{len(array)} values" if array.ndim == 1 else f"shape {array.shape}"
        raise InputError(f"There are {rows} rows, but {name} has {found}. Give one label per row.")
    return array.copy() if array.dtype.kind in "biuf" else array.astype(str)


def _as_array(values: Any, name: str) -> Array:
    if hasattr(values, "detach"):  # a torch tensor; NumPy has no bfloat16
        values = values.detach().cpu()
        values = values.float() if "bfloat16" in str(values.dtype) else values
    if hasattr(values, "toarray"):  # a SciPy sparse matrix
        values = values.toarray()
    if np.ma.is_masked(values):
        raise InputError(f"Some values of {name} are masked. Fill them, or leave out their rows.")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length.") from error


def _place(row: int, column: int, column_names: Sequence[str] | None) -> str:
    title = f" ({column_names[column]!r})" if column_names is not None and column_names[column] else ""
    return f"row {row}, column {column}{title}, counting from 0"


def _as_floats(matrix: Array, name: str, column_names: Sequence[str] | None) -> Array:
    if matrix.dtype in (np.float16, np.float32, np.float64):
        return matrix
    if matrix.dtype.kind == "f":  # another byte order, or extended precision
        return matrix.astype(f"f{min(matrix.dtype.itemsize, 8)}")
    if matrix.dtype.kind in "biu":
        return matrix.astype(np.float32 if matrix.dtype.itemsize <= 2 else np.float64)
    if matrix.dtype.kind not in "OUST":
        raise InputError(f"Expected real numbers, but {name} holds values of type {matrix.dtype}.")
    try:
        return matrix.astype(np.float64)
    except (TypeError, ValueError) as error:
        for (row, column), value in np.ndenumerate(matrix):
            try:
                float(value)
            except (TypeError, ValueError):
                raise InputError(
                    f"Found text instead of a number in {name}: {str(value)[:40]!r} "
                    f"at {_place(row, column, column_names)}."
                ) from None
        raise InputError(f"Expected real numbers in {name}: {error}") from error


def _refuse_non_finite(matrix: Array, name: str, column_names: Sequence[str] | None) -> None:
    largest = min(_LARGEST, float(np.finfo(matrix.dtype).max))
    for rows in row_chunks(matrix):
        usable = np.abs(matrix[rows]) <= largest
        if usable.all():
            continue
        row, column = divmod(int(np.argmin(usable)), matrix.shape[1])
        value = matrix[rows.start + row, column]
        place = _place(rows.start + row, column, column_names)
        if np.isfinite(value):
            raise InputError(f"Found {value:g} in {name} at {place}: too large to square. Rescale the data.")
        found = "NaN" if np.isnan(value) else "infinity"
        raise InputError(f"Found {found} in {name} at {place}. Every value must be a finite number.")
