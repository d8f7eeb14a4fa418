"""Check, clean and reduce a representation, and tell the user what was done."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dirichlens.arrays import Array, Floats, pack, unpack
from dirichlens.blas import one_thread
from dirichlens.errors import InputError
from dirichlens.options import Covariance, Dims, FitOptions
from dirichlens.preparation import notices as say
from dirichlens.preparation.checks import as_labels, as_matrix
from dirichlens.preparation.columns import Columns, describe, independent
from dirichlens.preparation.projection import Projection, principal, selection
from dirichlens.preparation.ties import Ties, nearly_dead, originals, sorted_sample
from dirichlens.preparation.wild import nearest, wild_rows

_KIND, _VERSION = "prepared matrix", 3
_AUTO_DIMS = 64
# Each component of the full model keeps a triangle of this size squared.
_MOST_FULL_DIMS = 2048
_NOISE_STREAM = 1


@dataclass(frozen=True)
class Prepared:
    """The matrix that is modelled, and how it came from the user's."""

    values: Floats
    projection: Projection
    notices: tuple[str, ...]
    rows: Array
    """Where each modelled row stands in the user's matrix."""
    aside: Floats
    """The rows that `holdout` set aside, in the modelled dimensions."""
    stand_ins: Array | None = None
    """The row that is sampled in each one's place, unless all are sampled: a copy's original, say."""
    wild: Array = field(default_factory=lambda: np.empty(0, np.int64))
    blurred: bool = False
    """Whether noise was added to tied columns."""
    cleaned: "Prepared | None" = None
    """What folds use instead, where a fixed prior takes as they are rows that cleaning would change."""

    @cached_property
    def sampled(self) -> Array | slice:
        """An index of the rows that chains sample."""
        return slice(None) if self.stand_ins is None else np.unique(self.stand_ins)

    def of_modelled_rows(self, labels: Any, name: str) -> Array:
        """`labels` has one entry per row of the user's matrix, or per modelled row as a fit keeps them."""
        if np.shape(labels) == self.rows.shape:
            return as_labels(labels, len(self.rows), name=name)
        return as_labels(labels, len(self.rows) + len(self.aside), name=name)[self.rows]

    def to_bytes(self) -> bytes:
        """Serialise, for `from_bytes`."""
        arrays = vars(self.projection) | {name: getattr(self, name) for name in _ARRAYS}
        arrays["cleaned"] = self.cleaned and np.frombuffer(self.cleaned.to_bytes(), np.uint8)
        given = {name: array for name, array in arrays.items() if array is not None}
        return pack(_KIND, _VERSION, {"notices": self.notices, "blurred": self.blurred}, given)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        fields, arrays = unpack(_KIND, _VERSION, data)
        own: dict[str, Any] = {name: arrays.pop(name) for name in _ARRAYS if name in arrays}
        if "cleaned" in arrays:
            own["cleaned"] = cls.from_bytes(arrays.pop("cleaned").tobytes())
        own["blurred"] = fields["blurred"]
        prepared = cls(projection=Projection(**arrays), notices=tuple(fields["notices"]), **own)
        # Kernels check no bounds, and an archive may come from anywhere.
        values, stand_ins = prepared.values, prepared.stand_ins
        usable = values.ndim == 2 and values.dtype == np.float64 and np.isfinite(values).all()
        if not usable or not (stand_ins is None or stand_ins.shape == (len(values),)):
            raise InputError("The stored matrix is damaged.")
        return prepared


_ARRAYS = ("values", "rows", "aside", "stand_ins", "wild")


def modelled_dims(rows: int, columns: int, dims: Dims, covariance: Covariance = "full") -> int:
    """The most dimensions that `prepare` can give a matrix of this shape."""
    if dims == "auto" and covariance == "full":
        return min(columns, _AUTO_DIMS, max(1, rows // 4))
    return min(columns, dims) if isinstance(dims, int) else columns


def prepare_for(X: Any, options: FitOptions) -> Prepared:
    """As a mixture analysis does. A fixed prior's chains take the rows as they are, and folds never do."""
    settings = options.model_dump(include={"dims", "centre", "covariance", "holdout", "seed"})
    if options.learn_prior or not options.folds:
        return prepare(X, clean=options.learn_prior, **settings)
    plain, cleaned = prepare(X, **settings), prepare(X, clean=True, **settings)
    if cleaned.stand_ins is None and np.array_equal(cleaned.values, plain.values):
        return plain
    more = (f"For the held-out figure alone: {each}" for each in cleaned.notices if each not in plain.notices)
    return replace(plain, cleaned=cleaned, notices=(*plain.notices, *more))


def prepare(
    X: Any,
    *,
    dims: Dims = "auto",
    centre: bool = True,
    covariance: Covariance = "full",
    holdout: float = 0.0,
    seed: int = 0,
    clean: bool = False,
) -> Prepared:
    """Drop what carries no information and reduce what is too wide. `X` is never changed.

    `clean` also deals with copies of rows, nearly dead columns, wild rows and ties, in that order.
    """
    whole = as_matrix(X)
    rows, others = _set_aside(len(whole), holdout, seed)
    matrix = whole[rows] if len(others) else whole
    first, wild, dead = np.arange(len(matrix)), np.empty(0, np.int64), np.zeros(matrix.shape[1], bool)
    with one_thread():
        if clean:
            narrowed = 2 * modelled_dims(len(matrix), matrix.shape[1], dims, covariance) < matrix.shape[1]
            first, dead, wild, ties = _flaws(matrix, narrowed=narrowed)
        own = first == np.arange(len(first))
        sampled = np.setdiff1d(np.flatnonzero(own), wild, assume_unique=True)
        ordinary = matrix[sampled] if len(sampled) < len(matrix) else matrix
        columns = describe(ordinary)
        columns = replace(columns, noise=np.where(dead, np.inf, columns.noise))
        notices = say.on_rows(int((~own).sum()), len(matrix), rows[wild]) + say.on_columns(columns, dead)
        projection, values = _project(ordinary, columns, dims, centre, covariance, notices)
        values = values if ordinary is matrix else projection.apply(matrix)
        noise = _noise(len(values), ties, columns, projection, seed, notices) if clean else None
        if noise is not None:
            values += noise[first]
        notices += [] if clean else say.on_repeats(values)
        notices += say.on_shape(len(sampled), columns, projection, covariance)
        if len(wild):
            first[wild] = nearest(values, wild, sampled)
        aside = projection.apply(whole[others]) if len(others) else np.empty((0, projection.dims))
    stand_ins = None if ordinary is matrix else first
    return Prepared(values, projection, tuple(notices), rows, aside, stand_ins, wild, noise is not None)


def _set_aside(count: int, share: float, seed: int) -> tuple[Array, Array]:
    aside = max(1, round(count * share)) if share else 0
    if count - aside < 2:
        raise InputError(f"Setting aside {aside} of {count} rows leaves fewer than 2 to model.")
    order = np.random.default_rng(seed).permutation(count)
    return np.sort(order[aside:]), np.sort(order[:aside])


def _flaws(matrix: Array, *, narrowed: bool) -> tuple[Array, Array, Array, Ties]:
    """Each row's original, whether each column is nearly dead, the wild rows, and the ties of the others."""
    first = originals(matrix)
    distinct = np.flatnonzero(first == np.arange(len(first)))
    once = matrix[distinct] if len(distinct) < len(matrix) else matrix
    sample = sorted_sample(once)
    dead = nearly_dead(once, sample)
    wild = wild_rows(once, sample, np.flatnonzero(~dead), own_units=narrowed)
    ties = Ties.of(sorted_sample(np.delete(once, wild, axis=0)) if len(wild) else sample)
    return first, dead, np.flatnonzero(np.isin(first, distinct[wild])), ties


def _project(
    matrix: Array, columns: Columns, dims: Dims, centre: bool, covariance: Covariance, notices: list[str]
) -> tuple[Projection, Floats]:
    if not (varying := len(columns.varying)):
        raise InputError("Every column is constant: all rows are the same, so there is nothing to model.")
    wanted = modelled_dims(len(matrix), varying, dims, covariance)
    if covariance == "full" and wanted > _MOST_FULL_DIMS:
        raise InputError(
            f"{wanted} dimensions are too many for full covariance (at most {_MOST_FULL_DIMS}). "
            'Reduce them with dims, or choose covariance="diagonal".'
        )
    if isinstance(dims, int) or wanted < varying:
        return _reduce(matrix, columns, dims if isinstance(dims, int) else wanted, centre, notices)
    projection = _select(matrix, columns, covariance, notices)
    return projection, projection.apply(matrix)


def _reduce(
    matrix: Array, columns: Columns, dims: int, centre: bool, notices: list[str]
) -> tuple[Projection, Floats]:
    projection, values = principal(matrix, columns, dims, centre=centre)
    if not projection.dims:
        raise InputError("The rows differ by rounding only. Save the activations with more precision.")
    share = values.var(axis=0).sum() / np.square(columns.spread[projection.kept]).sum()
    notices.append(
        f"Reduced {len(projection.kept)} columns to {projection.dims} principal "
        f"{'axis' if projection.dims == 1 else 'axes'}, with {share:.1%} of the variance."
    )
    if projection.dims < dims:
        notices.append(
            f"The data's numerical rank is {projection.dims}, so fewer than {dims} dimensions were kept: "
            "more would be rounding noise. Measures compare only between equal dimensions."
        )
    return projection, values


def _select(matrix: Array, columns: Columns, covariance: Covariance, notices: list[str]) -> Projection:
    kept = independent(matrix, columns) if covariance == "full" else columns.varying
    projection = selection(matrix, columns, kept)
    if projection.dependent is not None:
        notices.append(
            f"Dropped {say.named(projection.dependent, 'linearly dependent')}: "
            f"earlier columns determine {'it' if len(projection.dependent) == 1 else 'them'}."
        )
    return projection


def _noise(
    rows: int, ties: Ties, columns: Columns, projection: Projection, seed: int, notices: list[str]
) -> Floats | None:
    """That of the tied columns, if any. It comes after the projection, and so never counts as rank."""
    kept = np.isin(np.arange(projection.columns), projection.kept)
    for_masses, for_grids = (noise * kept for noise in ties.noise(columns.spread))
    if not (scales := (for_masses + for_grids)[projection.kept]).any():
        return None
    notices += say.on_noise(for_masses, for_grids)
    noise = np.random.default_rng([seed, _NOISE_STREAM]).standard_normal((rows, projection.dims))
    if projection.axes is None:
        return np.asarray(noise * scales)
    return np.asarray(noise @ np.linalg.qr(scales[:, None] * projection.axes, mode="r"))
