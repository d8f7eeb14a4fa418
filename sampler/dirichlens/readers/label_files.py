"""Files that hold nothing but labels, such as the TensorBoard projector's metadata."""

import csv
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from dirichlens.errors import InputError
from dirichlens.readers.formats import TEXT, Format, suffix_of
from dirichlens.readers.labels import Candidate, as_candidate
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.records import lines_of
from dirichlens.readers.source import Entry, InputFile, sounds_like_labels


def read_labels(source: InputFile, found: Format) -> list[Candidate]:
    """Every array or column of the file that could be the labels."""
    wanted = source.options.labels
    # The other options describe the data's file, not this one.
    source = replace(source, options=ReadOptions(encoding=source.options.encoding))
    candidates = _from_text(source, wanted) if found is TEXT else _from_arrays(source, found.read(source))
    if not candidates:
        raise InputError(f"{source.name} holds no labels: they must be one value for each row.")
    return candidates


def _from_arrays(source: InputFile, entries: Iterable[Entry]) -> list[Candidate]:
    parts = []
    for entry in entries:
        if entry.column_names is None:
            parts.append(entry)
            continue
        columns = dict(zip(entry.column_names, entry.values.T, strict=True)) | entry.side_columns
        parts += [Entry(name, f"{source.name}, column {name!r}", values) for name, values in columns.items()]
    return [candidate for part in parts if (candidate := as_candidate(part, meant=True))]


def _from_text(source: InputFile, wanted: str | None) -> list[Candidate]:
    rows, projector = _rows(source), suffix_of(source.name) == ".tsv"
    if not rows:
        return []
    first = rows[0]
    repeated = first in rows[1:]
    # In the projector's format, several columns always have a header.
    headed = (projector and len(first) > 1) or not first[0] or wanted in first
    headed |= not repeated and any(sounds_like_labels(cell) and len(cell) > 1 for cell in first)
    candidates = []
    for position, cell in enumerate(first):
        cells = [row[position] if position < len(row) else "" for row in rows[headed:]]
        name = cell if headed else str(position + 1)
        where = f"{source.name}, column {name!r}" if headed or len(first) > 1 else source.name
        # pandas heads an unnamed column with its number.
        may_have_header = not headed and (projector or cell == "0" or not repeated)
        if any(cells):
            values = np.array(cells, np.dtypes.StringDType())
            candidates.append(Candidate(name, where, values, True, may_have_header))
    return candidates


def _rows(source: InputFile) -> list[list[str]]:
    lines = list(islice(lines_of(source), source.budget.limits.max_rows + 2))
    source.budget.check_count(source.name, len(lines) - 1, "rows")
    is_csv = suffix_of(source.name) == ".csv"
    delimiter = max(",;\t", key=lambda mark: sum(mark in line for line in lines[:50])) if is_csv else "\t"
    try:
        rows = [
            [cell.strip() for cell in row]
            for row in _split(lines, delimiter, is_csv)
            if any(map(str.strip, row))
        ]
    except csv.Error as error:
        raise InputError(f"{source.name} cannot be read: {error}. Is a quote left open?") from error
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    titles = (len(row) < width or row[0].startswith(("# ", "sep=")) for row in rows)
    return rows[next((at for at, is_title in enumerate(titles) if not is_title), 0) :]


def _split(lines: list[str], delimiter: str, is_csv: bool) -> list[list[str]]:
    if is_csv:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    # pandas quotes its cells, whereas the projector's label may be a lone quote.
    with suppress(csv.Error):
        rows = list(csv.reader(lines, delimiter=delimiter, strict=True))
        if len(rows) == len(lines):
            return rows
    return [line.split(delimiter) for line in lines]
