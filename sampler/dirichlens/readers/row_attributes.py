"""The attributes of a layer's rows: the columns beside it that are not its labels, its ids or its texts."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array
from dirichlens.attributes import LABEL, LENGTH, MOST_ATTRIBUTES, checked_column, is_name, is_numeric
from dirichlens.errors import InputError
from dirichlens.readers import names
from dirichlens.readers.columns import NUMBER, as_text, counts_from, gaps_in, is_discrete, sounds_like_classes
from dirichlens.readers.options import NONE
from dirichlens.readers.source import listing

_TOKEN_COUNTS = re.compile(r"(?i)(seq_?)?len(gth)?s?|(n|num)_?tokens|token_counts?")
_GAPS = ["", "NA", "N/A", "NaN", "nan", "null", "NULL", "None"]


class Described(NamedTuple):
    attributes: dict[str, Array]
    used: set[str]
    """The columns that they are from."""
    notices: list[str]


def describe_rows(
    columns: Mapping[str, Array], taken: Collection[str | None] = (), chosen: Sequence[str] = ()
) -> Described:
    """From the `chosen` columns or, by default, from all that are not `taken` and could be followed."""
    if missing := [
        it for it in chosen if it != NONE and not any(names.is_called(name, it) for name in columns)
    ]:
        have = f" There are {listing(list(columns), 20)}." if columns else ""
        raise InputError(f"There is no column or array {listing(missing)} for attributes.{have}")
    wanted = [name for name in columns if any(names.is_called(name, it) for it in chosen)]
    found, used = dict[str, Array](), dict[str, str]()
    for name in wanted if chosen else (name for name in columns if name not in taken):
        own = _own_name(name, {*found, *(columns.keys() - {name})})
        try:
            if not is_name(own) or len(found) == MOST_ATTRIBUTES:
                raise InputError(f"{name[:80]!r} is beyond the limits on attributes' names or their count.")
            column = checked_column(own, _typed(name, columns[name]), len(columns[name]))
        except InputError:
            if chosen:
                raise
            continue
        if chosen or _could_be_followed(name, column):
            found[own], used[name] = column, own
    kinds = {
        "numbers": [name for name, own in used.items() if is_numeric(found[own])],
        "categories": [name for name, own in used.items() if not is_numeric(found[own])],
    }
    said = ", and ".join(f"{listing(some)} as {kind}" for kind, some in kinds.items() if some)
    renamed = (
        f" {name!r} goes by {own!r}." for name, own in used.items() if own != name.removeprefix("obs/")
    )
    return Described(
        found, set(used), [f"Kept attributes of the rows: {said}.{''.join(renamed)}"] * bool(found)
    )


def _own_name(name: str, others: set[str]) -> str:
    """As cell_type for obs/cell_type, where that is clear."""
    short = name.removeprefix("obs/")
    short = LENGTH if _TOKEN_COUNTS.fullmatch(short) else short
    short = name if short in others else short
    return f"{LABEL} column" if short == LABEL else short


def _typed(name: str, values: Array) -> Array:
    """Text files give numbers as text, and many files give classes as numbers."""
    if values.dtype.kind in "SUT":
        values = as_text(values)
        gaps = np.isin(values, np.array(_GAPS, "T"))
        # AnnData says which of its columns are categories.
        if name.startswith("obs/") or not all(map(NUMBER.fullmatch, set(values[~gaps].tolist()))):
            return values.astype(object)
        values = np.where(gaps, "nan", values).astype(np.float64)
    if values.dtype.kind == "b" or not is_discrete(values):
        return values
    if sounds_like_classes(name):
        return as_text(values).astype(object)
    whole = values.dtype.kind == "f" and not gaps_in(values).any() and np.abs(values).max() < 2**53
    return values.astype(np.int64) if whole else values


def _could_be_followed(name: str, column: Array) -> bool:
    if is_numeric(column):
        numbers_rows = names.sounds_like_row_numbers(name) or counts_from(column, 0, 1)
        return not numbers_rows and len(np.unique(column)) > 1
    return 1 < len(set(column.tolist())) <= 0.9 * len(column)
