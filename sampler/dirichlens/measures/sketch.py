"""What a fit keeps of its layer's whole width, so that two layers can be compared after any reduction.

Linear CKA depends only on the inner products of the centred rows. A sketch holds those of at most 1,000 rows
exactly, up to 16-bit rounding, in about 2 MB at most.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from dirichlens.arrays import Array, Floats, Indices, pack, unpack
from dirichlens.blas import one_thread
from dirichlens.errors import InputError
from dirichlens.measures.linear import centred_columns, column_chunks, debiased_cka
from dirichlens.origins import Origins
from dirichlens.preparation.scaling import dominant

MOST_SKETCHED = 1000
_KIND, _VERSION = "sketch of a layer", 1
_MOST_DOMINANT, _ROWS_PER_DOMINANT = 32, 4


class Likeness(NamedTuple):
    cka: float
    without_dominant: float | None
    """The same once the few units that hold most of either layer's variance are regressed out of both."""


@dataclass(frozen=True, eq=False)
class Sketch:
    rows: Array
    """Where they stand in the user's matrix, in ascending order."""
    values: Array
    """Times `scales`, they have the same inner products as those rows have without the dominant units."""
    scales: Array
    dominant: Array
    """Those units, if there are any. They are kept apart, since their rounding would bury the others."""

    @classmethod
    def of(cls, matrix: Array, usable: Array, origins: Origins | None) -> Self:
        rows = _chosen(usable, origins)
        large = _dominant_units(matrix, rows)
        units, others, gram = [], [], np.zeros((len(rows), len(rows)))
        with one_thread():
            for part, columns in zip(column_chunks(matrix, rows), centred_columns(matrix, rows), strict=True):
                units.append(columns[:, large[part]])
                ordinary = columns[:, ~large[part]]
                if matrix.shape[1] <= len(rows):
                    others.append(ordinary)
                else:
                    gram += ordinary @ ordinary.T
            values = np.hstack(others) if others else _root(gram)
        scales = np.abs(values).max(axis=0)
        values = (values[:, scales > 0] / scales[scales > 0]).astype(np.float16)
        return cls(rows, values, scales[scales > 0], np.hstack(units).astype(np.float32))

    def likeness(self, rows: Array, other: "Sketch", others: Array) -> Likeness:
        """Between `rows` of this layer and `others` of that, which must all have been sketched."""
        (first, ours), (second, theirs) = self._parts(rows), other._parts(others)
        cka = _bounded_cka(np.hstack([first, ours]), np.hstack([second, theirs]))
        units = np.hstack([ours, theirs])
        if not 0 < _ROWS_PER_DOMINANT * units.shape[1] <= len(units):
            return Likeness(cka, None)
        basis = np.linalg.qr(units)[0]
        return Likeness(cka, _bounded_cka(*(each - basis @ (basis.T @ each) for each in (first, second))))

    def _parts(self, rows: Array) -> list[Floats]:
        """The ordinary units and the dominant ones, centred on those rows."""
        at = np.searchsorted(self.rows, rows)
        parts = self.values[at] * self.scales, self.dominant[at].astype(np.float64)
        return [each - each.mean(axis=0) for each in parts]

    def to_bytes(self) -> bytes:
        return pack(_KIND, _VERSION, {}, vars(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = unpack(_KIND, _VERSION, data)[1]
        try:
            sketch = cls(**arrays)
            whole = sketch.values.shape == (len(sketch.dominant), len(sketch.scales))
            whole &= sketch.rows.shape == (len(sketch.values),) and len(sketch.rows) <= MOST_SKETCHED
        except TypeError:
            whole = False
        if not whole:
            raise InputError(f"The stored {_KIND} is damaged.")
        return sketch


def _chosen(usable: Array, origins: Origins | None) -> Indices:
    """By a hash of who they are, so that other layers choose the same examples, in whatever order they come.

    Fits are matched by ids only where both have some, so half are chosen by id and the rest by source row.
    """
    if len(usable) <= MOST_SKETCHED:
        return usable
    import pandas as pd

    known = origins.take(usable) if origins else Origins(usable)

    def ranked(who: Array) -> Array:
        position = 0 if known.position is None else known.position.astype(np.int64)
        hashes = pd.util.hash_pandas_object(pd.DataFrame({"who": who, "position": position}), index=False)
        return np.argsort(hashes.to_numpy(), kind="stable")[:MOST_SKETCHED]

    by_id = [] if known.ids is None else [ranked(known.ids)[: MOST_SKETCHED // 2]]
    in_turn = pd.unique(np.concatenate([*by_id, ranked(known.source_rows.astype(np.int64))]))
    return np.sort(usable[in_turn[:MOST_SKETCHED]])


def _dominant_units(matrix: Array, rows: Array) -> Array:
    """Whether each column is one of the few that hold most of the variance."""
    spread = np.concatenate([columns.std(axis=0) for columns in centred_columns(matrix, rows)])
    varying = np.flatnonzero(spread)
    large = varying[dominant(spread[varying])] if len(varying) else varying
    return np.isin(np.arange(len(spread)), large[np.argsort(-spread[large])[:_MOST_DOMINANT]])


def _root(gram: Floats) -> Floats:
    """Rows with those inner products, by Cholesky's factorisation with pivots, which takes any rank."""
    factor, pivots, rank, _ = lapack.dpstrf(gram, lower=1)
    return np.asarray(np.tril(factor)[np.argsort(pivots), :rank])


def _bounded_cka(first: Floats, second: Floats) -> float:
    return float(np.clip(debiased_cka(first, second), 0, 1))
