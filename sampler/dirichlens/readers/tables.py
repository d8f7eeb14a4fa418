"""Tables whose columns have types: record arrays, and all that is read through Arrow."""

from collections.abc import Mapping, Sequence

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.columns import SAMPLE, FirstValues, add_columns, check_ignored, sort_columns
from dirichlens.readers.source import Entry, InputFile

FLOAT8 = (
    "holds values of one byte whose type is not recorded, as np.save leaves float8. "
    "Save them again with X.astype(np.float32)."
)


def array_entries(source: InputFile, key: str | None, values: Array) -> list[Entry]:
    """An array as it is or, if it has named fields, as a table."""
    if names := values.dtype.names:
        check_ignored(source, names)
        wide = [name for name in names if values[name].ndim > 1 and name not in source.options.ignore]
        lists = [
            source.entry(key if len(wide) == 1 else "/".join(filter(None, (key, name))), values[name])
            for name in wide
        ]
        columns = {
            name: values[name]
            for name in names
            if values[name].ndim == 1 and values[name].dtype.kind in "iufbSUT"
        }
        source.leave_out(
            [name for name in names if name not in (*columns, *wide)], "neither numbers nor text"
        )
        return table_entries(source, key, columns, lists=lists or None)
    if values.dtype == "V1":
        raise InputError(f"{source.where(key)} {FLOAT8}")
    if values.dtype == "V2":
        # Of the types of JAX and ml_dtypes, which NumPy stores as bare bytes, only bfloat16 has this size.
        upcast = (values.view("<u2").astype(np.uint32) << 16).view(np.float32)
        return [
            source.entry(key, upcast, "Took values of two bytes as bfloat16, and upcast them to float32.")
        ]
    return [source.entry(key, values)]


def table_entries(
    source: InputFile,
    key: str | None,
    columns: Mapping[str, Array],
    index: Sequence[object] = (),
    lists: list[Entry] | None = None,
) -> list[Entry]:
    """The table's `lists` or, if it has none, its numbers as a matrix, with the other columns beside."""
    names, rows = list(columns), len(next(iter(columns.values()), ()))
    index = index if source.options.index is None else index or names[:1] if source.options.index else ()
    kinds = np.array([values.dtype.kind for values in columns.values()], str)
    numeric, first = np.isin(kinds, list("iuf")), np.full((min(rows, SAMPLE), len(names)), np.nan)
    for at in np.flatnonzero(numeric):
        first[:, at] = columns[names[at]][:SAMPLE]
    table = FirstValues(
        names, first, numeric, kinds != "f", np.array([name in index for name in names], bool)
    )
    roles = sort_columns(source, table, range(len(names)), has_lists=lists is not None)
    entries = lists
    if entries is None:
        data = [columns[names[at]] for at in roles.data]
        entries = [source.entry(key, np.column_stack(data) if data else np.empty((rows, 0)))]
        entries[0].column_names = tuple(names[at] for at in roles.data)
    for entry in entries:
        add_columns(entry, names, roles, columns)
    return entries
