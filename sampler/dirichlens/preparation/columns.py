"""Which columns carry information: their moments, their rounding noise, and linear dependence."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from dirichlens.arrays import Array, Floats
from dirichlens.preparation.checks import row_chunks, take_columns

# Activations that passed through float32 or six printed digits carry no detail below this share of their
# spread.
_FINEST_DETAIL = 1e-5
# Relative noise by storage type: a few times the error of rounding, and of arithmetic, in that type.
_NOISE = {"bfloat16": 2.0**-7, "float16": 2.0**-10, "float32": 2.0**-21, "float64": 2.0**-50}


@dataclass(frozen=True)
class Columns:
    """Each column's mean, standard deviation, and the level below which its variation is rounding."""

    mean: Floats
    spread: Floats
    noise: Floats

    @property
    def varying(self) -> Array:
        """Indices of the columns that are not constant."""
        return np.flatnonzero(self.spread > self.noise)


def describe(matrix: Array) -> Columns:
    """Measure the columns, a chunk of rows at a time."""
    origin = matrix[0].astype(np.float64)
    mean = origin + sum((matrix[rows] - origin).sum(axis=0) for rows in row_chunks(matrix)) / len(matrix)
    squares = sum(np.square(matrix[rows] - mean).sum(axis=0) for rows in row_chunks(matrix))
    spread = np.sqrt(squares / len(matrix))
    return Columns(
        mean, spread, np.maximum(_FINEST_DETAIL * spread, _precision(matrix) * np.hypot(mean, spread))
    )


def _precision(matrix: Array) -> float:
    """Noise of the narrowest type that holds the values: half-precision activations often arrive upcast."""
    sample = matrix[:: max(1, len(matrix) // 256)].astype(np.float64)
    # Counts, pixels and ratings fit narrow types too, but they are exact.
    if np.array_equal(sample * 4, np.rint(sample * 4)):
        return _NOISE["float64"]
    with np.errstate(over="ignore"):
        single, half = sample.astype(np.float32), sample.astype(np.float16)
    if not np.array_equal(single, sample):
        return _NOISE["float64"]
    if not (single.view(np.uint32) & 0xFFFF).any():
        return _NOISE["bfloat16"]
    return _NOISE["float16" if np.array_equal(half, sample) else "float32"]


def second_moments(matrix: Array, kept: Array, origin: Floats) -> Floats:
    """The mean outer product of the `kept` columns about `origin`."""
    moments = np.zeros((len(kept), len(kept)))
    for rows in row_chunks(matrix):
        chunk = take_columns(matrix[rows], kept) - origin[kept]
        moments += chunk.T @ chunk
    return moments / len(matrix)


def in_single_precision(matrix: Array, kept: Array, origin: Floats, unit: float | Floats) -> Array:
    """The `kept` columns about `origin`, in a `unit` that keeps very large or small values in range."""
    result = np.empty((len(matrix), len(kept)), np.float32)
    # Rounding the origin as the values were rounded loses nothing. Only near its end does float32 overflow.
    shift = origin[kept].astype(
        np.promote_types(matrix.dtype, np.float32 if np.max(unit) < 1e30 else np.float64)
    )
    for rows in row_chunks(matrix):
        np.divide(take_columns(matrix[rows], kept) - shift, unit, out=result[rows])
    return result


def thinnest(matrix: Array, columns: Columns) -> float:
    """The least spread of the standardised columns along any direction."""
    return float(np.sqrt(max(np.linalg.eigvalsh(_correlation(matrix, columns))[0], 0)))


def _correlation(matrix: Array, columns: Columns) -> Floats:
    spread = columns.spread[columns.varying]
    return second_moments(matrix, columns.varying, columns.mean) / np.outer(spread, spread)


def independent(matrix: Array, columns: Columns) -> Array:
    """Indices of the varying columns that earlier ones do not explain to within rounding."""
    varying = columns.varying
    spread = columns.spread[varying]
    correlation = _correlation(matrix, columns)
    noise = columns.noise[varying] / spread
    factor = np.zeros_like(correlation)
    kept: list[int] = []
    for column in range(len(varying)):
        size = len(kept)
        if size == len(matrix) - 1:
            break
        explained = solve_triangular(factor[:size, :size], correlation[kept, column], lower=True)
        coefficients = solve_triangular(factor[:size, :size], explained, lower=True, trans="T")
        residual = 1 - explained @ explained
        if residual > noise[column] ** 2 + np.square(coefficients * noise[kept]).sum():
            factor[size, :size], factor[size, size] = explained, np.sqrt(residual)
            kept.append(column)
    return varying[kept]
