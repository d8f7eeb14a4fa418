"""Tables whose columns have types: record arrays, Parquet and the data frames of HDF5 files."""

from collections.abc import Mapping, Sequence

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.columns import add_columns, check_ignored, sort_columns
from dirichlens.readers.source import Entry, InputFile, sounds_like_labels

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
        columns = {name: values[name] for name in names if values[name].ndim == 1}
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
    names, index = list(columns), () if source.options.index is False else index
    whole = np.array([_is_whole(name, values) for name, values in columns.items()], bool)
    numeric = np.array([values.dtype.kind in "iuf" for values in columns.values()], bool)
    marked = np.array([name in index for name in names], bool)
    # Beside lists, integers are no data, and so may be labels.
    numeric &= marked | ~whole | (lists is None)
    roles = sort_columns(source, names, range(len(names)), numeric, whole, marked)
    entries = lists
    if entries is None:
        data, rows = [columns[names[at]] for at in roles.data], len(next(iter(columns.values()), ()))
        entries = [source.entry(key, np.column_stack(data) if data else np.empty((rows, 0)))]
        entries[0].column_names = tuple(names[at] for at in roles.data)
    for entry in entries:
        add_columns(entry, names, roles, columns, has_lists=lists is not None)
    return entries


def _is_whole(name: str, values: Array) -> bool:
    if values.dtype.kind == "f" and sounds_like_labels(name):
        # Spark keeps labels as floats, and so does pandas once one is missing.
        return bool(np.array_equal(values, values.round(), equal_nan=True))
    return values.dtype.kind in "iub"
