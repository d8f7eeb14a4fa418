"""Sparse matrices, stored as SciPy's three arrays, are made dense."""

from collections.abc import Mapping, Sequence
from typing import Any

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.source import Entry, InputFile

PARTS = ("data", "indices", "indptr")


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
