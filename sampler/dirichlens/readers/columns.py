"""Which columns of a table are data, for every format that has columns."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.options import NO_LABELS
from dirichlens.readers.source import Entry, InputFile, left_out, listing, sounds_like_labels

_ROW_NUMBERS = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|index|idx|id|row", re.IGNORECASE)


class ColumnRoles(NamedTuple):
    """Positions: of the data, of what may be labels, ids or texts, and of the numbers of rows."""

    data: list[int]
    side: list[int]
    ids: list[int]


def sort_columns(
    source: InputFile, names: Sequence[str], used: range, numeric: Array, whole: Array, index: Array
) -> ColumnRoles:
    """Sort columns by their names, by what they hold, and by whether the format marks them as its index."""
    options, roles = source.options, ColumnRoles([], [], [])
    # Not the y of coordinates, nor one of label_0, label_1, ...
    labels = {name for name in names if sounds_like_labels(name)} if any(whole) else set()
    labels = set() if options.labels == NO_LABELS or len(labels) >= min(3, len(names)) else labels
    labels -= {"y", "Y"} if {"x", "X"} & set(names) else set()
    for at in (at for at in used if names[at] not in options.ignore):
        if names[at] == options.labels or not numeric[at]:
            roles.side.append(at)
        elif index[at] or (whole[at] and options.index is not False and _ROW_NUMBERS.fullmatch(names[at])):
            roles.ids.append(at)
        else:
            (roles.side if whole[at] and names[at] in labels else roles.data).append(at)
    return roles


def check_ignored(source: InputFile, names: Sequence[str]) -> None:
    if source.alone and (unknown := [name for name in source.options.ignore if name not in names]):
        raise InputError(f"{source.name} has no column {listing(unknown)} to ignore, only {listing(names)}.")


def add_columns(
    entry: Entry, names: Sequence[str], roles: ColumnRoles, columns: Mapping[str, Array], *, has_lists: bool
) -> None:
    """Put a table's other columns beside its data, which is a column of lists if it has one."""
    entry.side_columns = {name: columns[name] for at in roles.side if (name := names[at]) in columns}
    if has_lists and (unused := [names[at] for at in roles.data]):
        entry.notices.append(left_out(unused, "the data is the column of lists. Set ignore to change that"))
    if index := [names[at] for at in roles.ids]:
        entry.notices.append(left_out(index, "row numbers. Set index to false to keep them"))
        entry.ids = columns[index[0]].astype("T")
