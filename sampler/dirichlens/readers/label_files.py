"""Files that hold nothing but labels, such as the TensorBoard projector's metadata."""

import csv
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile

import numpy as np

from dirichlens.errors import InputError
from dirichlens.readers.formats import TEXT, Format, suffix_of
from dirichlens.readers.labels import Candidate, as_candidate
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.source import Entry, InputFile, sounds_like_labels


def read_labels(source: InputFile, found: Format) -> list[Candidate]:
    """Every array or column of the file that could be the labels."""
    wanted = source.options.labels
    # The other options describe the data's file, not this one.
    source = replace(source, options=ReadOptions(encoding=source.options.encoding))
    candidates = _from_text(source, wanted) if found is TEXT else _from_arrays(source, found.read(source))
    if not candidates:
        raise InputError(f"{source.name} holds no labels: they must be one value for each row.")
    return [replace(candidate, file=True) for candidate in candidates]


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
    start = next((at for at, row in enumerate(rows) if any(row)), None)
    if start is None:
        return []
    first, repeated = rows[start], rows[start] in rows[start + 1 :]
    # In the projector's format, several columns always have a header.
    headed = (projector and len(first) > 1) or not first[0] or wanted in first
    headed |= not repeated and any(map(_heads_labels, first))
    rows, candidates = rows[start + 1 :] if headed else rows, []
    blank = np.array([not any(row) for row in rows])
    may_be_blank = projector and "meta" in source.name.lower()
    for position, cell in enumerate(first):
        cells = [row[position] if position < len(row) else "" for row in rows]
        name = cell if headed else str(position + 1)
        where = f"{source.name}, column {name!r}" if headed or len(first) > 1 else source.name
        # pandas heads an unnamed column with its number.
        may_have_header = not headed and (projector or cell == "0" or not repeated)
        if any(cells):
            values = np.array(cells, np.dtypes.StringDType())
            candidates.append(Candidate(name, where, values, True, may_have_header, blank, may_be_blank))
    return candidates


def _heads_labels(cell: str) -> bool:
    return sounds_like_labels(cell) and len(cell) > 1


def _rows(source: InputFile) -> list[list[str]]:
    """The cells of each line below any title. Other spaces than the keyboard's may be tokens, and stay."""
    lines = list(islice(source.lines(), source.budget.limits.max_rows + 2))
    source.budget.check_count(source.name, len(lines) - 1, "rows")
    is_csv = suffix_of(source.name) == ".csv"
    delimiter = max(",;\t", key=lambda mark: sum(mark in line for line in lines[:50])) if is_csv else "\t"
    try:
        rows = [[cell.strip(" \t") for cell in row] for row in _split(lines, delimiter, is_csv)]
    except csv.Error as error:
        raise InputError(f"{source.name} cannot be read: {error}. Is a quote left open?") from error
    filled = {at: row for at, row in enumerate(rows) if any(row)}
    width = Counter(map(len, filled.values())).most_common(1)[0][0] if filled else 0
    titles = takewhile(lambda at: len(rows[at]) < width or rows[at][0].startswith(("# ", "sep=")), filled)
    below = max(titles, default=-1) + 1
    # A spreadsheet pads its title to the width of the table, so only a header below it gives it away.
    full = next((at for at in filled if any(rows[at][1:])), 0)
    if full > below and any(_heads_labels(cell) and cell.isalpha() for cell in rows[full]):
        below = full
    return rows[below:] if any(map(any, rows[below:])) else rows


def _split(lines: list[str], delimiter: str, is_csv: bool) -> list[list[str]]:
    if is_csv:
        return list(csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True))
    # pandas quotes its cells, whereas the projector's label may be a lone quote.
    with suppress(csv.Error):
        rows = list(csv.reader(lines, delimiter=delimiter, strict=True))
        if len(rows) == len(lines):
            return rows
    return [line.split(delimiter) for line in lines]
