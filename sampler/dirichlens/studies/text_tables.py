"""The columns of a table of texts in JSON Lines or Parquet."""

import json
import re
from contextlib import suppress
from typing import Any

from dirichlens.errors import InputError
from dirichlens.readers.delimited import TextTable

_SAMPLE = 200


def parquet_table(content: bytes) -> TextTable:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        schema = file.schema_arrow
        plain = [each.name for each in schema if not pa.types.is_nested(each.type)]
        columns = file.read(plain, use_threads=False).to_pydict()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"The Parquet file is truncated or damaged ({error}). Save it again.") from error
    # Hugging Face Datasets stores a class as its number, and the names beside the schema.
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        for name, feature in json.loads(schema.metadata[b"huggingface"])["info"]["features"].items():
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
                columns[name] = list(map(dict(enumerate(feature["names"])).get, columns[name]))
    return TextTable({name: columns.get(name, [[]] * file.metadata.num_rows) for name in schema.names})


def starts_as_json(lines: list[str]) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', "".join(lines[:_SAMPLE])))


def json_table(lines: list[str]) -> TextTable:
    """One object a line, or one array of objects."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    records: list[Any] = []
    whole = bool(filled) and filled[0][1].lstrip().startswith("[")
    for number, text in [(1, "\n".join(lines))] if whole else filled:
        try:
            found = json.loads(text)
        except (ValueError, RecursionError) as error:
            line, why = number - 1 + getattr(error, "lineno", 1), getattr(error, "msg", "it is too large")
            raise InputError(f"Line {line} is not JSON ({why}). Put one object on each line.") from error
        records += found if whole else [found]
    records = [{"text": record} if isinstance(record, str) else record for record in records]
    if odd := [row for row, record in enumerate(records, 1) if not isinstance(record, dict)]:
        raise InputError(f'Row {odd[0]} is not a JSON object, such as {{"text": "...", "label": "..."}}.')
    if len(records) == 1 and all(isinstance(column, dict | list) for column in records[0].values()):
        raise InputError(
            'The JSON is one object. Save one for each example: to_json(file, orient="records", lines=True).'
        )
    names = dict.fromkeys(name for record in records for name in record)
    if len(names) > _SAMPLE:
        raise InputError(f"The objects have {len(names):,} different keys. Give each of them the same few.")
    return TextTable({name: [record.get(name) for record in records] for name in names})
