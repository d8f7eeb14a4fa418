"""Parquet: columns of numbers, or columns that each hold a list for every row."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.columns import check_ignored, table_entry
from dirichlens.readers.source import Entry, InputFile, listing


def read_parquet(source: InputFile) -> list[Entry]:
    try:
        with pq.ParquetFile(source.path) as file:
            return _read(source, file)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise source.damaged(error) from error


def _read(source: InputFile, file: pq.ParquetFile) -> list[Entry]:
    schema, rows, options = file.schema_arrow, file.metadata.num_rows, source.options
    if repeated := [name for name, count in Counter(schema.names).items() if count > 1]:
        raise InputError(f"{source.name} has several columns named {repeated[0]!r}.")
    check_ignored(source, schema.names)
    fields = [field for field in schema if field.name not in options.ignore]
    lists = [field.name for field in fields if _is_list(field.type) and _is_number(_element(field.type))]
    scalars = [field.name for field in fields if _is_scalar(field.type)]
    if not lists and not scalars:
        kinds = listing([f"{field.name}: {field.type}" for field in fields])
        raise InputError(f"{source.name} has no column of numbers or of lists of numbers, only {kinds}.")

    lengths = _list_lengths(file)
    keys = {name: name if len(lists) > 1 else None for name in lists}
    wanted = [name for name in lists if source.admit(keys[name], (rows, lengths[name] // max(rows, 1)), 4)]
    if lists:
        source.budget.allocate(source.name, 8 * rows * len(scalars))
    elif not source.admit(None, (rows, len(scalars)), 8):
        return []

    table = file.read([*wanted, *scalars], use_threads=False)
    columns = {name: _scalars(table[name]) for name in scalars}
    if not lists:
        # pandas stores any index but the plain 0, 1, 2 as a column.
        index = (schema.pandas_metadata or {}).get("index_columns", []) if options.index is not False else []
        return [table_entry(source, None, columns, index)]
    entries = [
        source.entry(keys[name], _lists(source, name, table[name].combine_chunks())) for name in wanted
    ]
    for entry in entries:
        entry.side_columns = {
            name: values
            for name, values in columns.items()
            if values.dtype.kind != "f" or name == options.labels
        }
        if unused := [name for name in columns if name not in entry.side_columns]:
            entry.notices.append(
                f"Read the list column, and left out {listing(unused)}. Set ignore to change that."
            )
    return entries


def _list_lengths(file: pq.ParquetFile) -> Counter[str]:
    """How many values each column holds in all, from the footer."""
    lengths: Counter[str] = Counter()
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        for chunk in map(group.column, range(group.num_columns)):
            lengths[chunk.path_in_schema.partition(".list.")[0]] += chunk.num_values
    return lengths


def _is_list(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.FixedShapeTensorType):
        return True
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _element(kind: pa.DataType) -> pa.DataType:
    return _element(kind.value_type) if _is_list(kind) else kind


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_scalar(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    text = pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    return bool(_is_number(kind) or text or pa.types.is_boolean(kind))


def _scalars(column: pa.Array | pa.ChunkedArray) -> Array:
    """Numbers with NaN for null, or text with an empty string for it. Categories count as text."""
    if not _is_number(column.type):
        texts = column.cast(pa.large_string()).fill_null("")
        return np.array(texts.to_pylist(), np.dtypes.StringDType())
    numbers = column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column
    return np.array(numbers.to_numpy(zero_copy_only=False))


def _lists(source: InputFile, name: str, column: pa.Array) -> Array:
    """One row for each list. A ragged row, where those are dropped, is NaN."""
    if not _is_list(column.type):
        return _scalars(column)
    if isinstance(column.type, pa.FixedShapeTensorType):
        return _lists(source, name, column.storage).reshape(len(column), *column.type.shape)
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    width = int(np.bincount(lengths).argmax()) if len(lengths) else 0
    regular = lengths == width
    if regular.all():
        values = _lists(source, name, column.flatten())
        return values.reshape(len(column), width, *values.shape[1:])
    if not source.options.drop_bad_rows:
        row = int(regular.argmin())
        raise InputError(
            f"{source.name}, column {name!r}: row {row + 1} has {lengths[row]} values, and most rows have "
            f"{width}. Mend it, or set drop_bad_rows to leave such rows out."
        )
    kept = _lists(source, name, column.filter(regular))
    padded = np.full((len(column), *kept.shape[1:]), np.nan, np.result_type(kept.dtype, np.float32))
    padded[regular] = kept
    return padded
