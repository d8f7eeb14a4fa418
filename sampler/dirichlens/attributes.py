"""Named columns that describe rows, such as a text's length or its source, and the bins that they make.

A numeric attribute is an array of numbers, with NaN where one is missing. A categorical one is an array of
Python strings, with "" where one is missing.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from dirichlens.arrays import Array, Indices
from dirichlens.errors import InputError
from dirichlens.quantities import LONGEST_NAME

LABEL, LENGTH = "label", "length"
MOST_ATTRIBUTES, LONGEST_VALUE = 100, 200
MISSING = "missing"
_BINS = 6
_FEW_NUMBERS = 20
"""Up to this many distinct numbers may well be codes, so each is a bin."""


def coded(words: Iterable[str]) -> tuple[Indices, list[str]]:
    """Each word's place among the distinct ones, and those."""
    places: dict[str, int] = {}
    return np.fromiter((places.setdefault(word, len(places)) for word in words), np.int64), list(places)


def is_numeric(column: Array) -> bool:
    return column.dtype.kind in "iuf"


def checked_attributes(given: Any, rows: int) -> dict[str, Array]:
    """From a dictionary of columns or a data frame."""
    if given is None:
        return {}
    if not hasattr(given, "columns") and not isinstance(given, Mapping):
        raise InputError('attributes must be a data frame or a dictionary, such as {"length": lengths}.')
    names = list(given if isinstance(given, Mapping) else getattr(given, "column_names", given.columns))
    if len(names) > MOST_ATTRIBUTES:
        raise InputError(f"There are {len(names)} attributes, and the limit is {MOST_ATTRIBUTES}.")
    for name in names:
        if not is_name(name):
            raise InputError(
                f"An attribute's name must be 1 to {LONGEST_NAME} printable characters, "
                f"and {repr(name)[:LONGEST_NAME]} is not."
            )
        if names.count(name) > 1:
            raise InputError(f"Two attributes are named {name!r}.")
    return {name: checked_column(name, given[name], rows) for name in names}


def require(name: str, known: Collection[str]) -> None:
    if name not in known:
        have = ", ".join(map(repr, known)) or "none"
        raise InputError(f"These rows have no attribute {name[:LONGEST_NAME]!r}. They have {have}.")


def named(attributes: Mapping[str, Array], name: str) -> Array:
    require(name, attributes)
    return attributes[name]


def is_name(name: Any) -> bool:
    return isinstance(name, str) and 0 < len(name) <= LONGEST_NAME and name.isprintable()


def checked_column(name: str, values: Any, rows: int) -> Array:
    import pandas as pd

    if hasattr(values, "detach"):
        values = values.detach().cpu().tolist()
    categorical = isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    if categorical:
        values = pd.Series(values).cat.rename_categories(str)
    array = np.asarray(values, object if categorical or not hasattr(values, "dtype") else None)
    kind = pd.api.types.infer_dtype(array.ravel())
    nested = kind.startswith("mixed") and any(not np.isscalar(it) for it in array[~pd.isna(array)])
    if array.shape != (rows,) or nested:
        raise InputError(
            f"The attribute {name!r} must have one number or string for each of the {rows} rows, "
            + ("but it holds other things." if nested else f"but it has shape {array.shape}.")
        )
    missing = pd.isna(array)
    if not categorical and kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        numbers = np.where(missing, np.nan, array).astype(np.float64)
        whole = kind == "integer" and (np.abs(numbers) < 2**53).all()
        return numbers.astype(np.int64) if whole else np.where(np.isfinite(numbers), numbers, np.nan)
    words = (it.decode(errors="replace") if isinstance(it, bytes) else str(it) for it in array)
    codes, distinct = coded("" if gap else word for word, gap in zip(words, missing, strict=True))
    if (longest := max(map(len, distinct), default=0)) > LONGEST_VALUE:
        raise InputError(
            f"The attribute {name!r} has a value of {longest} characters, and the limit is {LONGEST_VALUE}."
        )
    return np.array(distinct, object)[codes]


class Bins(NamedTuple):
    """Rows sorted by an attribute: by its categories, or by quantiles of its numbers."""

    codes: Indices
    names: list[str]

    @classmethod
    def of(cls, column: Array, count: int = _BINS, few: int = _FEW_NUMBERS) -> Self:
        """Rows that have no value make the last bin."""
        if not is_numeric(column):
            codes, words = coded(column.tolist())
            order = sorted(range(len(words)), key=lambda place: (not words[place], words[place]))
            return cls(np.argsort(order)[codes], [words[place] or MISSING for place in order])
        known = np.isfinite(column)
        values, places, sizes = np.unique(column[known], return_inverse=True, return_counts=True)
        bins = np.arange(len(values))
        if len(values) > max(count, few):
            # Equal numbers share a bin, which is that of their middle rank.
            bins = np.unique((sizes.cumsum() - sizes / 2) * count // len(places), return_inverse=True)[1]
        names = [_span(values[bins == each]) for each in np.unique(bins)]
        codes = np.full(len(column), len(names))
        codes[known] = bins[places]
        return cls(codes, names + [MISSING] * (not known.all()))


def _span(values: Array) -> str:
    whole = (values % 1 == 0).all() and np.abs(values).max() < 1e15
    first, last = (f"{each:.0f}" if whole else f"{each:.4g}" for each in values[[0, -1]])
    return first if len(values) == 1 else f"{first} to {last}"
