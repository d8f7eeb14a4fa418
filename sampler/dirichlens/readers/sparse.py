"""Sparse matrices, stored as SciPy's three arrays or as each row's top k, are made dense."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.names import (
    last_part,
    of_another_split,
    sounds_like_positions,
    sounds_like_token_ids,
    words_of,
)
from dirichlens.readers.source import Budget, Entry, InputFile, listing

PARTS = ("data", "indices", "indptr")
_OF_NEIGHBOURS = {"distances", "distance", "dists", "dist", "similarities"}


def compressed_entry(
    source: InputFile, key: str | None, shape: Sequence[int], parts: Mapping[str, Array], by_rows: bool
) -> Entry:
    """A matrix whose rows, or else columns, are compressed. It must have been admitted."""
    from scipy import sparse

    try:
        arrays: Any = tuple(parts[name] for name in PARTS)
        matrix = (sparse.csr_array if by_rows else sparse.csc_array)(arrays, shape=(shape[0], shape[1]))
    except (ValueError, TypeError, IndexError) as error:
        raise source.damaged(error) from error
    return dense_entry(source, key, matrix)


def dense_entry(source: InputFile, key: str | None, matrix: Any) -> Entry:
    try:
        # A wrong index would write outside the array.
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        return source.entry(key, matrix.toarray(), "Made the sparse matrix dense.")
    except (ValueError, TypeError) as error:
        raise InputError(f"{source.where(key)} is a sparse matrix that is damaged ({error}).") from error


def holds_positions(entry: Entry) -> bool:
    values = entry.values
    return values.dtype.kind in "iu" and values.size > 1 and sounds_like_positions(entry.name)


def with_codes_dense(entries: Sequence[Entry], asked: Sequence[str], budget: Budget) -> list[Entry]:
    """A sparse autoencoder's codes are the positions of each row's largest activations, and those values."""
    floats = [each for each in entries if each.values.dtype.kind == "f" and each.values.size]
    used = []
    for positions in entries:
        shape, named = positions.values.shape, holds_positions(positions)
        integers = positions.values.dtype.kind in "iu" and not sounds_like_token_ids(positions.name)
        # Without a name to go by, it takes a few positions in each row to show what they are.
        if not integers or len(shape) < 2 or shape[-1] < (2 if named else 4) or positions.name in asked:
            continue
        near = [each for each in floats if not of_another_split(each.name, positions.name)]
        near = [each for each in near if not words_of(last_part(each.name)) & _OF_NEIGHBOURS]
        if alike := [each for each in near if each.values.shape == shape and _fit(positions, each)]:
            values = _values_of(positions, alike)
            _spread(positions, values, budget)
            floats = [each for each in floats if each is not values]
            used.append(positions.name)
        elif named and near and not asked and all(each.values.shape == shape[:1] for each in near):
            raise InputError(
                f"{positions.where} and {near[0].name!r} are the coordinates and values of sparse codes, "
                "which are not read in this form. Save them with scipy.sparse.save_npz, or set layers."
            )
    return [each for each in entries if each.name not in used]


def _fit(positions: Entry, entry: Entry) -> bool:
    """Whether no position comes twice in a row, other than as padding."""
    where, values = (each.values.reshape(-1, each.values.shape[-1])[:1000] for each in (positions, entry))
    ordered = np.sort(np.where(values == 0, -1, where.astype(np.int64)))
    return bool(ordered.min() >= -1 and not ((np.diff(ordered) == 0) & (ordered[:, 1:] >= 0)).any())


def _values_of(positions: Entry, alike: list[Entry]) -> Entry:
    def nearness(found: Entry) -> tuple[bool, int]:
        folders = {name.rpartition("/")[0] for name in (found.name, positions.name)}
        return len(folders) == 1, len(words_of(found.name) & words_of(positions.name))

    best = [each for each in alike if nearness(each) == max(map(nearness, alike))]
    if best[1:]:
        raise InputError(
            f"{positions.where} may hold the positions of {listing([each.name for each in best])}, as sparse "
            "codes do. Set layers to the one that it goes with."
        )
    return best[0]


def _spread(positions: Entry, entry: Entry, budget: Budget) -> None:
    """Positions below 0 are padding."""
    count, width = positions.values.shape[-1], max(int(positions.values.max()) + 1, 1)
    where, values = positions.values.reshape(-1, count), entry.values.reshape(-1, count)
    kind = np.result_type(values.dtype, np.float32)
    budget.check_count(entry.where, width, "columns")
    budget.allocate(f"{entry.where}, made dense,", len(values) * width * kind.itemsize)
    dense, given = np.zeros((len(values), width), kind), where >= 0
    np.add.at(dense, (given.nonzero()[0], where[given]), values[given])
    entry.values = dense.reshape(*entry.values.shape[:-1], width)
    entry.real = entry.real if entry.values.ndim > 2 else None
    entry.notices.append(
        f"Made the sparse codes dense, with each value in the column that {positions.name!r} gives."
    )
