"""A table in Arrow's types: columns of numbers, or columns that each hold a vector for every row."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.columns import check_ignored, check_vectors_were_read, is_discrete, numbered_series
from dirichlens.readers.list_columns import (
    holds_printed_lists,
    is_list,
    lengths_of,
    padded_lists,
    printed_entries,
    stack_lists,
    storage_of,
    usual_length,
    with_bad_rows,
)
from dirichlens.readers.names import sounds_like_mask, sounds_like_token_ids, sounds_like_vectors
from dirichlens.readers.source import Entry, InputFile, listing
from dirichlens.readers.sparse import compressed_entry
from dirichlens.readers.tables import table_entries

_SPARK_VECTOR = ["type", "size", "indices", "values"]


def arrow_entries(
    source: InputFile,
    table: pa.Table,
    *,
    schema: pa.Schema | None = None,
    key: str | None = None,
    index: Sequence[str] = (),
) -> list[Entry]:
    """`schema` is the file's, where `table` has only those of its columns that are wanted."""
    schema, rows = table.schema if schema is None else schema, table.num_rows
    kinds = {
        name: column.type for name, column in flat_columns(source, pa.Table.from_batches([], schema)).items()
    }
    check_ignored(source, [*dict.fromkeys([*schema.names, *kinds])])
    ignored = {name for name in kinds for each in source.options.ignore if f"{name}.".startswith(f"{each}.")}
    kinds = {name: kind for name, kind in kinds.items() if name not in ignored}
    keys = vector_keys([name for name, kind in kinds.items() if is_vector(kind)], key)
    scalars = [name for name, kind in kinds.items() if is_scalar(kind)]
    if not keys and not scalars:
        described = listing([f"{name}: {kind}" for name, kind in kinds.items()])
        raise InputError(f"{source.name} has no column of numbers or of lists of numbers, only {described}.")
    source.budget.check_count(source.name, rows, "rows")
    found, unread = flat_columns(source, table), sorted(kinds.keys() - {*keys, *scalars})
    source.leave_out(unread, "neither numbers nor text")
    own_index, index = _pandas_index(schema, rows, index)
    columns = own_index | {name: _scalars(source, name, found[name]) for name in scalars}
    for name, classes in class_names(schema).items():
        if name in columns and columns[name].dtype.kind in "iu":
            known = (columns[name] >= 0) & (columns[name] < len(classes))
            # Hugging Face gives -1 to the rows of a test set whose labels are withheld.
            columns[name] = np.array([*classes, "-1"], "T")[np.where(known, columns[name], -1)]

    series = numbered_series([name for name, values in columns.items() if values.dtype.kind != "T"])

    def is_minor(name: str) -> bool:
        """Token ids and masks are no data, and neither is a box beside many columns of activations."""
        if _of_integers(kinds[name]) and (sounds_like_token_ids(name) or sounds_like_mask(name)):
            return bool(_rivals(columns))
        flat = name in found and is_list(kinds[name]) and _is_number(kinds[name].value_type)
        return flat and not sounds_like_vectors(name) and lengths_of(found[name]).max(initial=0) < len(series)

    if all(map(is_minor, keys)):
        source.leave_out(list(keys), "not activations")
        keys = {}
    lists = _lists(source, keys, {name: found[name].combine_chunks() for name in keys if name in found})
    words = [name for name, values in columns.items() if values.dtype.kind == "T" and not keys]
    rivals = 0 if keys else _rivals(columns)
    printed = [name for name in words if holds_printed_lists(name, columns[name][:100], rivals)]
    lists += printed_entries(source, {name: columns.pop(name) for name in printed})
    if keys or printed:
        source.budget.allocate(source.name, 8 * rows * len(columns))
        return table_entries(source, key, columns, index, lists)
    # Bytes, or lists of text, may be the vectors whatever they are called, if only counts stand beside them.
    packed = [
        name
        for name in unread
        if not pa.types.is_temporal(kinds[name]) and not pa.types.is_null(kinds[name]) and not rivals
    ]
    doubtful = packed or list(filter(sounds_like_vectors, [*unread, *words]))
    check_vectors_were_read(source, doubtful, [name for name in columns if name not in words])
    return table_entries(source, key, columns, index) if source.admit(key, (rows, len(scalars)), 8) else []


def table_of(columns: Mapping[str, Any]) -> pa.Table:
    """From Python's values. A column that mixes types is text."""

    def typed(cells: Any) -> pa.Array:
        if isinstance(cells, np.ndarray) and cells.dtype.kind not in "OT":
            return pa.array(cells)
        # Arrow takes arrays of one axis, and finds no common type for an array and a list.
        plain = all(cell is None or (isinstance(cell, np.ndarray) and cell.ndim == 1) for cell in cells)
        cells = [cell.tolist() if isinstance(cell, np.ndarray) and not plain else cell for cell in cells]
        try:
            return pa.array(cells, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(
                [None if cell is None else str(cell).encode(errors="replace").decode() for cell in cells]
            )

    return pa.table({name.encode(errors="replace").decode(): typed(cells) for name, cells in columns.items()})


def flat_columns(source: InputFile, table: pa.Table) -> dict[str, pa.ChunkedArray]:
    """With a column for each field of a struct, and the plain lists of a library's own types."""
    columns, pending = [], list(zip(table.column_names, table.columns, strict=True))[::-1]
    while pending:
        name, column = pending.pop()
        kind = column.type
        if (
            isinstance(kind, pa.BaseExtensionType)
            and not isinstance(kind, pa.FixedShapeTensorType)
            and is_list(kind.storage_type)
        ):
            pending.append((name, pa.chunked_array(map(storage_of, column.chunks), kind.storage_type)))
        elif pa.types.is_struct(kind) and not is_vector(kind):
            pending += [
                (f"{name}.{field.name}", part) for field, part in zip(kind, column.flatten(), strict=True)
            ][::-1]
        else:
            columns.append((name, column))
    if repeated := [name for name, count in Counter(name for name, _ in columns).items() if count > 1]:
        raise InputError(f"{source.name} has several columns named {repeated[0]!r}.")
    return dict(columns)


def vector_keys(names: Sequence[str], key: str | None) -> dict[str, str | None]:
    """A table's only column of vectors goes by the table's name."""
    return {name: "/".join(filter(None, (key, name))) if names[1:] else key for name in names}


def class_names(schema: pa.Schema) -> dict[str, list[str]]:
    """Hugging Face Datasets stores a class as its number, and the names beside the schema."""
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"].items()
        classes = ((name, each) for name, each in features if isinstance(each, dict))
        return {
            name: list(map(str, each["names"])) for name, each in classes if each.get("_type") == "ClassLabel"
        }
    return {}


def holds_activations(table: pa.Table) -> bool:
    """As a log or a file of prompts does not."""
    vectors = any(is_vector(field.type) and not _of_integers(field.type) for field in table.schema)
    return vectors or bool(numbered_series([field.name for field in table.schema if _is_number(field.type)]))


def is_vector(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return [field.name for field in kind] == _SPARK_VECTOR
    kind = getattr(kind, "storage_type", kind)
    if not is_list(kind) or pa.types.is_struct(inner := kind.value_type):
        return False
    return _is_number(inner) or pa.types.is_boolean(inner) or is_vector(inner)


def is_scalar(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    text = pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)
    return bool(_is_number(kind) or text or pa.types.is_boolean(kind))


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _of_integers(kind: pa.DataType) -> bool:
    return (
        _of_integers(kind.value_type)
        if is_list(kind)
        else pa.types.is_integer(kind) or pa.types.is_boolean(kind)
    )


def _rivals(columns: Mapping[str, Array]) -> int:
    """How many of these columns could be the dimensions."""
    numeric = [name for name, values in columns.items() if values.dtype.kind != "T"]
    return sum(not is_discrete(columns[name]) for name in numeric) or len(numbered_series(numeric))


def _pandas_index(schema: pa.Schema, rows: int, given: Sequence[str]) -> tuple[dict[str, Array], list[str]]:
    """pandas stores an index as columns or, if it is evenly spaced, only as its start and step."""
    with suppress(KeyError, TypeError, ValueError):
        index = schema.pandas_metadata["index_columns"]
        if not index or isinstance(index[0], str):
            return {}, index
        name, numbers = index[0]["name"], range(index[0]["start"], index[0]["stop"], index[0]["step"])
        if len(numbers) == rows and (name or numbers != range(rows)):
            return {str(name or "index"): np.array(numbers)}, [str(name or "index")]
    return {}, list(given)


def _scalars(source: InputFile, name: str, column: pa.ChunkedArray) -> Array:
    """Numbers with NaN for null, or text with an empty string for it. Categories count as text."""
    if _is_number(column.type):
        return stack_lists(source, name, column)
    return np.array(column.cast(pa.large_string()).fill_null("").to_pylist(), np.dtypes.StringDType())


def _lists(source: InputFile, keys: Mapping[str, str | None], columns: Mapping[str, pa.Array]) -> list[Entry]:
    source.budget.passed_over += [source.array_name(key) for name, key in keys.items() if name not in columns]
    lengths = {name: lengths_of(column) for name, column in columns.items() if is_list(column.type)}
    ragged = {name: each for name, each in lengths.items() if len(np.unique(each)) > 1}
    # Token ids, masks and the positions of sparse codes show which lengths are meant to differ.
    meant = [each for name, each in ragged.items() if _of_integers(columns[name].type) and len(keys) > 1]
    entries = []
    for name, column in columns.items():
        kind, key = column.type, keys[name]
        if name in ragged and sounds_like_token_ids(name) and _of_integers(kind):
            source.leave_out([name], "not activations")
            continue
        if isinstance(kind, pa.FixedShapeTensorType):
            entry = _tensors(source, key, kind, stack_lists(source, name, column))
        elif pa.types.is_struct(kind):
            entry = _spark_vectors(source, key, name, column)
        elif name in ragged and (
            is_vector(kind.value_type) or any(np.array_equal(ragged[name], x) for x in meant)
        ):
            entry = padded_lists(source, key, name, column)
        else:
            entry = source.entry(key, stack_lists(source, name, column))
        if source.admit(key, entry.values.shape, 4):
            entries.append(entry)
    return entries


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
    counts = lengths_of(values)
    widths = np.where(sparse, sizes.fill_null(0).to_numpy(), counts)
    width = usual_length(source, name, widths)
    regular = widths == width
    source.budget.check_count(source.where(key), width, "columns")
    source.budget.check_bytes(source.where(key), 8 * len(column) * width)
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
