"""Which columns of a table are data, for every format that has columns."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.options import NO_LABELS, ReadOptions
from dirichlens.readers.source import Entry, InputFile, listing, sounds_like_labels

_ROW_NUMBERS = re.compile(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__|index|idx|id|row", re.IGNORECASE)


def names_rows(name: str, whole: bool, options: ReadOptions) -> bool:
    """Whether a column of numbers (`whole` ones or not) is, by its name, the table's index."""
    return (
        whole and options.index is not False and name != options.labels and bool(_ROW_NUMBERS.fullmatch(name))
    )


def holds_labels(name: str, whole: bool, names: Sequence[str], options: ReadOptions) -> bool:
    """Whether a column of numbers is set apart from the data, as labels."""
    if name == options.labels:
        return True
    if options.labels == NO_LABELS or not whole or not sounds_like_labels(name):
        return False
    # Not the y of coordinates, nor one of label_0, label_1, ...
    alike = sum(sounds_like_labels(other) for other in names)
    return alike < min(3, len(names)) and not (name.lower() == "y" and {"x", "X"} & set(names))


def check_ignored(source: InputFile, names: Sequence[str]) -> None:
    unknown = [name for name in source.options.ignore if name not in names]
    if unknown and source.alone:
        raise InputError(
            f"{source.name} has no column {listing(unknown)} to ignore. It has {listing(names)}."
        )


def index_notice(names: Sequence[str]) -> str:
    return f"Left out column {listing(names)} as row numbers. Set index to false to keep it."


def array_entry(source: InputFile, key: str | None, values: Array) -> Entry:
    """An array as it is or, if it has named fields, as a table."""
    names = values.dtype.names
    if not names or any(values[name].ndim != 1 for name in names):
        return source.entry(key, values)
    check_ignored(source, names)
    return table_entry(source, key, {name: values[name] for name in names})


def table_entry(
    source: InputFile, key: str | None, columns: Mapping[str, Array], known_index: Sequence[object] = ()
) -> Entry:
    """Gather typed columns into a matrix, with the others beside it."""
    options, names = source.options, list(columns)
    data, side, index = {}, {}, []
    for name, values in columns.items():
        whole = values.dtype.kind in "iub"
        if name in options.ignore:
            continue
        is_number = values.dtype.kind in "iuf"
        if names_rows(name, whole, options) or (is_number and name in known_index and name != options.labels):
            index.append(name)
        elif is_number and not holds_labels(name, whole, names, options):
            data[name] = values
        else:
            side[name] = values
    rows = len(next(iter(columns.values()), ()))
    entry = source.entry(key, np.column_stack(list(data.values())) if data else np.empty((rows, 0)))
    entry.column_names, entry.side_columns = tuple(data), side
    if index:
        entry.notices.append(index_notice(index))
    return entry
