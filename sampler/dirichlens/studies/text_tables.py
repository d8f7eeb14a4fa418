"""The columns of a table of texts: CSV, TSV, JSON Lines or Parquet."""

import csv
import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dirichlens.errors import InputError
from dirichlens.readers.source import listing, sounds_like_labels, sounds_like_texts

# The first line of each row, and its cells.
_Rows = list[tuple[int, list[str]]]
_NAME = re.compile(r"(#? ?[^\W\d][\w.:/()-]{0,40}( [\w()]{1,20}){0,2}|0|)")
_SAMPLE, _NEARLY_ALL = 200, 0.8


@dataclass
class TextTable:
    columns: dict[str, list[Any]]
    header: bool | None = None
    """Whether the first row of CSV or TSV gave the names."""
    notices: list[str] = field(default_factory=list)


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


def has_header(lines: list[str]) -> bool:
    """Whether the lines start as a table with names such as text and label."""
    return _delimiter(lines, "csv")[1]


def has_columns(lines: list[str], text_format: str) -> bool:
    """Whether nearly all lines split alike, as sentences with commas in them do not."""
    rows = _rows(lines[:_SAMPLE], _delimiter(lines, text_format)[0], strict=False)
    return bool(rows) and (_regularity(rows) >= _NEARLY_ALL or _are_names(rows[0][1]))


def delimited_table(lines: list[str], text_format: str, header: bool | None, chosen: set[str]) -> TextTable:
    """`chosen` are the columns that the user has named."""
    rows, notices = _rows(lines, _delimiter(lines, text_format)[0], strict=True), []
    start = None if header is False else _named_row(rows, chosen)
    if start:
        notices.append(f"Skipped the title, line {listing([line for line, _ in rows[:start]])}.")
        rows = rows[start:]
    if not rows:
        return TextTable({})
    (line, first), width = rows[0], _usual_width(rows)
    headed = (start is not None or _heads(rows)) if header is None else header
    if header is None:
        notices.append(
            f"Took line {line} as the header. Set header to false if it is not."
            if headed
            else f"Took line {line} as an example. Set header to true if it names the columns."
        )
    if headed:
        width, rows = len(first), [row for row in rows[1:] if row[1] != first]
    for line, cells in rows:
        if len(cells) < width - (headed and not first[-1]) or any(cells[width:]):
            raise InputError(
                f"Line {line} has {len(cells)} column(s), and the table has {width}. Put quotes around a "
                "text that holds the delimiter, or set text_format to lines if each line is one text."
            )
    columns: dict[str, list[Any]] = {}
    for at in range(width):
        name = (first[at] or f"unnamed {at + 1}") if headed else str(at + 1)
        name = f"{name}.{at + 1}" if name in columns else name
        columns[name] = [cells[at] if at < len(cells) else "" for _, cells in rows]
    return TextTable(columns, headed, notices)


def _delimiter(lines: list[str], text_format: str) -> tuple[str, bool]:
    """The one that splits a header or else the most lines alike, and whether it splits a header."""

    def merit(mark: str) -> tuple[bool, float]:
        rows = _rows(lines[:_SAMPLE], mark, strict=False)
        start = _named_row(rows, set())
        split = [len(cells) > 1 for _, cells in rows[start:]]
        headed = start is not None and split[0] and sum(split) >= _NEARLY_ALL * len(split)
        return headed, _regularity(rows[start:])

    best = max("\t,;|" if text_format == "tsv" else ",;\t|", key=merit)
    return best, merit(best)[0]


def _rows(lines: list[str], mark: str, *, strict: bool) -> _Rows:
    """The rows that are not blank."""
    plain = [(number, line.split(mark)) for number, line in enumerate(lines, 1) if line.strip()]
    # In TSV, as GLUE's is written, a quote is often part of the text, and need not be closed.
    bare = mark == "\t" and _regularity(plain) == 1
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=mark, skipinitialspace=True, strict=True)
    rows, ended = [], 0
    try:
        for cells in reader:
            rows.append((ended + 1, cells))
            ended = reader.line_num
    except csv.Error as error:
        if strict and mark != "\t":
            raise InputError(
                f"Line {ended + 1} has a quote that is left open or stands within a text ({error}). Double "
                "such quotes, or set text_format to lines if each line is one text."
            ) from error
        rows = plain if mark == "\t" or not rows else rows
    rows = plain if bare and any("\n" in cell for _, cells in rows for cell in cells) else rows
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows)
    return [row for row in stripped if any(row[1])]


def _usual_width(rows: _Rows) -> int:
    return Counter(len(cells) for _, cells in rows).most_common(1)[0][0]


def _regularity(rows: _Rows) -> float:
    """The share of rows with the usual number of columns, if that is more than one."""
    if not rows or (width := _usual_width(rows)) == 1:
        return 0
    return sum(len(cells) == width for _, cells in rows) / len(rows)


def _are_names(cells: list[str]) -> bool:
    known = (" " not in cell and (sounds_like_texts(cell) or sounds_like_labels(cell)) for cell in cells)
    plain = {"text", "sentence", "label"}.intersection(map(str.lower, cells))
    return bool(plain) or (all(map(_NAME.fullmatch, cells)) and any(known))


def _named_row(rows: _Rows, chosen: set[str]) -> int | None:
    """Where a header with a name that is known or chosen stands, below nothing but titles."""
    for at, (_, cells) in enumerate(rows[:10]):
        named = _are_names(cells) or any(not name.isdigit() for name in chosen.intersection(cells))
        # A label such as "review" comes again in its column.
        if named and not _recurs(rows[at:]):
            widest = max((sum(map(bool, title)) for _, title in rows[:at]), default=0)
            return at if widest < len(cells) else None
    return None


def _recurs(rows: _Rows) -> bool:
    """Whether a cell of the first row comes again below it, other than in a copy of the whole row."""
    first = rows[0][1]
    later = (cells for _, cells in rows[1:_SAMPLE] if cells != first)
    return any(name and name == cell for cells in later for name, cell in zip(first, cells, strict=False))


def _heads(rows: _Rows) -> bool:
    """Whether the first row is names, though none that is known: short words that do not come again."""
    first = rows[0][1]
    return len(first) > 1 and all(map(_NAME.fullmatch, first)) and not _recurs(rows)
