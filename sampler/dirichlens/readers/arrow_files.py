"""Parquet, and Arrow's own files, as Feather and Hugging Face's `save_to_disk` write them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq

from dirichlens.readers.arrow_tables import arrow_entries, flat_columns, is_scalar, is_vector, vector_keys
from dirichlens.readers.source import Entry, InputFile

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read_parquet(source: InputFile) -> list[Entry]:
    with _as_damage(source), pq.ParquetFile(source.path) as file:
        rows, columns = (
            file.metadata.num_rows,
            flat_columns(source, pa.Table.from_batches([], file.schema_arrow)),
        )
        kinds = {name: column.type for name, column in columns.items() if name not in source.options.ignore}
        scalars = [name for name, kind in kinds.items() if is_scalar(kind)]
        source.budget.check_count(source.name, rows, "rows")
        source.budget.check_bytes(source.name, 8 * rows * len(scalars))
        # The limits are tried on the footer, so that nothing over them is loaded.
        trial = replace(source, budget=source.budget.on_trial())
        keys = vector_keys([name for name, kind in kinds.items() if is_vector(kind)], None)
        vectors = [
            name
            for name, key in keys.items()
            if trial.admit(key, (rows, *_row_shape(file, name, kinds[name])), 4)
        ]
        table = file.read([*vectors, *scalars], use_threads=False)
        return arrow_entries(source, table, schema=file.schema_arrow)


def read_arrow(source: InputFile) -> list[Entry]:
    with _as_damage(source), pa.memory_map(str(source.path)) as file:
        if file.read_at(6, 0) == b"ARROW1":
            reader = pa.ipc.open_file(file)
            batches = map(reader.get_batch, range(reader.num_record_batches))
        elif file.read_at(8, max(file.size() - 8, 0)) == _END_OF_STREAM:
            batches = reader = pa.ipc.open_stream(file)
        else:
            raise source.damaged("its end is missing")
        read, size = [], 0
        for batch in batches:
            source.budget.check_bytes(source.name, size := size + batch.get_total_buffer_size())
            batch.validate(full=True)
            read.append(batch)
        return arrow_entries(source, pa.Table.from_batches(read, reader.schema))


@contextmanager
def _as_damage(source: InputFile) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise source.damaged(error) from error


def _row_shape(file: pq.ParquetFile, name: str, kind: pa.DataType) -> list[int]:
    """What the footer says of a row's shape, as far as the limits need it."""
    if isinstance(kind, pa.FixedShapeTensorType):
        return [kind.shape[axis] for axis in kind.permutation or range(len(kind.shape))]
    prefix, count = f"{name}.values." if pa.types.is_struct(kind) else f"{name}.", 0
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        chunks = map(group.column, range(group.num_columns))
        count += sum(chunk.num_values for chunk in chunks if chunk.path_in_schema.startswith(prefix))
    size = count // max(file.metadata.num_rows, 1)
    # It does not say how lists of lists divide into tokens and units.
    return [1, size, 1] if not pa.types.is_struct(kind) and is_vector(kind.value_type) else [size]
