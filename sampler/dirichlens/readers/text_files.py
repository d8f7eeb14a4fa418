"""CSV, TSV and whitespace text."""

import array
import math
from contextlib import suppress

import numpy as np

from dirichlens.errors import InputError
from dirichlens.readers.layout import Layout, find_layout
from dirichlens.readers.numerals import is_missing, number, with_points
from dirichlens.readers.records import Record, records_of
from dirichlens.readers.source import Entry, InputFile, listing


def read_text(source: InputFile) -> list[Entry]:
    layout = find_layout(source)
    columns = len(layout.data)
    if not source.admit(None, (0, columns), 8):
        return []
    values, rows = array.array("d"), 0
    side: list[list[str]] = [[] for _ in layout.side]
    skipped: dict[str, list[int]] = {"a comment": [], "the header again": [], "only empty cells": []}
    for record in records_of(source, layout.delimiter, skipped["only empty cells"]):
        cells = record.cells
        if record.line < layout.first_line:
            continue
        if record.comment or (len(cells) != len(layout.names) and cells[0].startswith("#")):
            skipped["a comment"].append(record.line)
            continue
        if cells == layout.header and not _numbered(layout):
            skipped["the header again"].append(record.line)
            continue
        rows += 1
        source.budget.check_count(source.name, rows, "rows")
        source.budget.allocate(source.name, 8 * columns)
        try:
            values.extend(_numbers(source, layout, record, rows))
        except InputError:
            if not source.options.drop_bad_rows:
                raise
            # It is dropped later, together with its label and with the same row of the other layers.
            values.extend([math.nan] * columns)
        for texts, position in zip(side, layout.side, strict=True):
            texts.append(cells[position].strip() if position < len(cells) else "")

    entry = source.entry(None, np.frombuffer(values).reshape(rows, columns), *layout.notices)
    entry.notices += [f"Skipped line {listing(lines)}: {why}." for why, lines in skipped.items() if lines]
    if layout.header:
        entry.column_names = tuple(layout.names[position] for position in layout.data)
    entry.side_columns = {
        layout.names[position]: np.array(texts, np.dtypes.StringDType())
        for texts, position in zip(side, layout.side, strict=True)
    }
    return [entry]


def _numbered(layout: Layout) -> bool:
    """Whether the header is pandas' 0,1,2, which a row of integers can equal by chance."""
    return layout.header == [str(position) for position in range(len(layout.names))]


def _numbers(source: InputFile, layout: Layout, record: Record, row: int) -> list[float]:
    cells, width = record.cells, len(layout.names)
    if len(cells) != width or layout.empty:
        _check_width(source, layout, record, row)
    chosen = cells if len(layout.data) == len(cells) else [cells[position] for position in layout.data]
    with suppress(ValueError):
        numbers = list(map(float, with_points(chosen, layout.decimal)))
        if math.isfinite(sum(numbers)):
            return numbers

    numbers = []
    for position, cell in zip(layout.data, chosen, strict=True):
        value = number(cell, layout.decimal)
        if value is None or not math.isfinite(value):
            name = f" ({layout.names[position]!r})" if layout.header else ""
            found = (
                f"holds {cell.strip()[:40]!r}, which is not a finite number" if cell.strip() else "is empty"
            )
            other_way = f", or name the column in {'ignore' if is_missing(cell) else 'labels or ignore'}"
            raise InputError(
                f"{source.name}, row {row} (line {record.line}), column {position + 1}{name} {found}. "
                f"Mend it, or set drop_bad_rows to leave such rows out{other_way}."
            )
        numbers.append(value)
    return numbers


def _check_width(source: InputFile, layout: Layout, record: Record, row: int) -> None:
    """Allow only for delimiters that stand around empty columns."""
    cells, width = record.cells, len(layout.names)
    spare = cells[width:] + [cells[position] for position in layout.empty if position < len(cells)]
    if any(map(str.strip, spare)) or any(at not in layout.empty for at in range(len(cells), width)):
        count = len(cells) - sum(not cell.strip() for cell in spare)
        raise InputError(
            f"{source.name}, row {row} (line {record.line}) has {count} columns, and the other rows have "
            f"{width - len(layout.empty)}: the row is ragged, or the file is truncated. "
            "Mend it, or set drop_bad_rows to leave such rows out."
        )
