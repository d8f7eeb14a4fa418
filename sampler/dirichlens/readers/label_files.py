"""Files that hold nothing but labels, such as the TensorBoard projector's metadata."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile, islice

import numpy as np

from dirichlens.errors import InputError
from dirichlens.readers.delimited import USUAL_DELIMITERS, best_split, rows_of, table_of_words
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
    lines, suffix = list(islice(source.lines(), source.budget.limits.max_rows + 2)), suffix_of(source.name)
    source.budget.check_count(source.name, len(lines) - 1, "rows")
    split, head = best_split(lines, suffix), list(filter(None, lines[:200]))
    usual = split.delimiter == USUAL_DELIMITERS.get(suffix)
    # Lines with ids all differ. Others, such as "Paris, France", are one label unless there is a header.
    if not (split.named or (split.regular and (usual or len(set(head)) == len(head)))):
        return _one_a_line(source, lines, wanted)
    # In the projector's format, several columns always have a header.
    header = True if suffix == ".tsv" and "meta" in source.name.lower() else None
    try:
        table = table_of_words(lines, split.delimiter, header, [wanted] if wanted else [], unsure=False)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error
    return [
        Candidate(name, f"{source.name}, column {name!r}", np.array(cells, "T"), True, not table.header)
        for name, cells in table.columns.items()
        if any(cells)
    ]


def _one_a_line(source: InputFile, lines: list[str], wanted: str | None) -> list[Candidate]:
    """Other spaces than the keyboard's may be tokens, and stay."""
    cells, projector = [""] * len(lines), suffix_of(source.name) == ".tsv"
    for line, row in rows_of(lines, "tab"):
        cells[line - 1] = " ".join(filter(None, row))
    cells = list(dropwhile(lambda cell: cell.startswith("# "), cells))
    if (first := next(filter(None, cells), None)) is None:
        return []
    once = cells.count(first) == 1
    headed = first == wanted or (once and sounds_like_labels(first) and len(first) > 1)
    values = np.array(cells[cells.index(first) + 1 :] if headed else cells, "T")
    name, where = (first, f"{source.name}, column {first!r}") if headed else ("1", source.name)
    # pandas heads an unnamed column with its number.
    may_have_header = not headed and (projector or first == "0" or once)
    may_be_blank = projector and "meta" in source.name.lower()
    found = Candidate(name, where, values, True, may_have_header, values == "", may_be_blank)
    return [found] if any(values) else []
