"""Parquet: columns of numbers, or columns that each hold a vector for every row."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.columns import check_ignored
from dirichlens.readers.list_columns import (
    holds_printed_lists,
    is_list,
    printed_entries,
    stack_lists,
    usual_length,
    with_bad_rows,
)
from dirichlens.readers.source import Entry, InputFile, listing
from dirichlens.readers.sparse import compressed_entry
from dirichlens.readers.tables import table_entries

_SPARK_VECTOR = ["type", "size", "indices", "values"]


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
    kinds = {field.name: field.type for field in schema if field.name not in options.ignore}
    vectors = [name for name, kind in kinds.items() if _is_vector(kind)]
    scalars = [name for name, kind in kinds.items() if _is_scalar(kind)]
    if not vectors and not scalars:
        described = listing([f"{name}: {kind}" for name, kind in kinds.items()])
        raise InputError(f"{source.name} has no column of numbers or of lists of numbers, only {described}.")
    source.leave_out(sorted(kinds.keys() - {*vectors, *scalars}), "neither numbers nor text")

    keys = {name: name if len(vectors) > 1 else None for name in vectors}
    wanted = [name for name in vectors if source.admit(keys[name], (rows, *_row_shape(file, name)), 4)]
    source.budget.check_count(source.name, rows, "rows")
    source.budget.check_bytes(source.name, 8 * rows * len(scalars))
    table = file.read([*wanted, *scalars], use_threads=False)
    columns = {name: _scalars(source, name, table[name]) for name in scalars}
    lists = [_vectors(source, keys[name], name, table[name].combine_chunks()) for name in wanted]
    numbers = sum(values.dtype.kind == "f" for values in columns.values())
    printed = [
        name
        for name, values in columns.items()
        if not vectors and values.dtype.kind == "T" and holds_printed_lists(values[:100], numbers)
    ]
    lists += printed_entries(source, {name: columns.pop(name) for name in printed})
    if vectors or printed:
        source.budget.allocate(source.name, 8 * rows * len(columns))
    elif not source.admit(None, (rows, len(scalars)), 8):
        return []
    # pandas stores any index but the plain 0, 1, 2 as a column.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return table_entries(source, None, columns, index, lists if vectors or printed else None)


def _row_shape(file: pq.ParquetFile, name: str) -> list[int]:
    """What the footer says of a row's shape, as far as the limits need it."""
    kind, count = file.schema_arrow.field(name).type, 0
    if isinstance(kind, pa.FixedShapeTensorType):
        return [kind.shape[axis] for axis in kind.permutation or range(len(kind.shape))]
    prefix = f"{name}.values." if pa.types.is_struct(kind) else f"{name}."
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        chunks = map(group.column, range(group.num_columns))
        count += sum(chunk.num_values for chunk in chunks if chunk.path_in_schema.startswith(prefix))
    return [count // max(file.metadata.num_rows, 1)]


def _is_vector(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return [field.name for field in kind] == _SPARK_VECTOR
    nested = isinstance(kind, pa.FixedShapeTensorType) or is_list(kind)
    return nested and (
        _is_number(kind.value_type) or (is_list(kind.value_type) and _is_vector(kind.value_type))
    )


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_scalar(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    text = pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    return bool(_is_number(kind) or text or pa.types.is_boolean(kind))


def _scalars(source: InputFile, name: str, column: pa.ChunkedArray) -> Array:
    """Numbers with NaN for null, or text with an empty string for it. Categories count as text."""
    if _is_number(column.type):
        return stack_lists(source, name, column)
    return np.array(column.cast(pa.large_string()).fill_null("").to_pylist(), np.dtypes.StringDType())


def _vectors(source: InputFile, key: str | None, name: str, column: pa.Array) -> Entry:
    if isinstance(column.type, pa.FixedShapeTensorType):
        return _tensors(source, key, column.type, stack_lists(source, name, column.storage))
    if pa.types.is_struct(column.type):
        return _spark_vectors(source, key, name, column)
    return source.entry(key, stack_lists(source, name, column))


def _tensors(source: InputFile, key: str | None, kind: pa.FixedShapeTensorType, flat: Array) -> Entry:
    """The type's shape is that in memory. Axis i of the tensor is its axis `permutation[i]`."""
    order, notices = np.array(kind.permutation or range(len(kind.shape))), []
    if (order[order] != np.arange(len(order))).any():
        # pyarrow's from_numpy_ndarray records the inverse permutation, which here is another one. It shows
        # when the two equal axes of a square map come apart.
        shape = np.array(kind.shape)[order]
        order = order.argsort() if len(shape) == 3 and shape[0] == shape[2] != shape[1] else order
        notices.append(
            f"Took the permuted tensors to be {' x '.join(str(kind.shape[axis]) for axis in order)}, but "
            "writers differ on this order. If it is wrong, save them again from np.ascontiguousarray(X)."
        )
    return source.entry(key, flat.reshape(len(flat), *kind.shape).transpose(0, *order + 1), *notices)


def _spark_vectors(source: InputFile, key: str | None, name: str, column: pa.StructArray) -> Entry:
    """Each row is sparse (type 0) or dense, whichever Spark found smaller."""
    kinds, sizes, indices, values = column.flatten()
    sparse = np.asarray(pc.equal(kinds, 0).fill_null(False))
    if not sparse.any():
        return source.entry(key, stack_lists(source, name, values))
    counts = pc.list_value_length(values).fill_null(0).to_numpy()
    widths = np.where(sparse, sizes.fill_null(0).to_numpy(), counts)
    width = usual_length(source, name, widths)
    regular = widths == width
    source.budget.check_count(source.where(key), width, "columns")
    source.budget.allocate(source.where(key), 8 * len(column) * width)
    sparse, counts = sparse[regular], counts[regular]
    starts, listed = np.r_[0, counts.cumsum()], np.asarray(indices.filter(regular).filter(sparse).flatten())
    positions = np.arange(starts[-1]) - starts[:-1].repeat(counts)
    if len(listed) != counts[sparse].sum():
        raise source.damaged(f"the vectors of {name!r} have more or fewer indices than values")
    positions[sparse.repeat(counts)] = listed
    parts = {"data": np.asarray(values.filter(regular).flatten()), "indices": positions, "indptr": starts}
    entry = compressed_entry(source, key, (len(counts), width), parts, by_rows=True)
    entry.values = with_bad_rows(entry.values, regular)
    return entry
