"""Files that hold nothing but labels, such as the TensorBoard projector's metadata."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile, islice

import numpy as np

from dirichlens.errors import InputError
from dirichlens.readers.delimited import USUAL_DELIMITERS, best_split, rows_of, table_of_words
from dirichlens.readers.formats import JSON, TEXT, Format, suffix_of
from dirichlens.readers.json_files import starts_as_json
from dirichlens.readers.labels import Candidate, as_candidate
from dirichlens.readers.names import sounds_like_ids, sounds_like_labels
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.source import Entry, InputFile


def read_labels(source: InputFile, found: Format) -> list[Candidate]:
    """Every array or column of the file that could be the labels, or the ids that go with them."""
    wanted, options = source.options.labels, source.options
    # The other options describe the data's file, not this one.
    source = replace(source, options=ReadOptions(encoding=options.encoding), alone=True, of_labels=True)
    if found is TEXT and starts_as_json("".join(islice(source.lines(), 5))):
        found = JSON
    candidates = _from_text(source, wanted) if found is TEXT else _from_arrays(source, found.read(source))
    if not candidates:
        raise InputError(f"{source.name} holds no labels: they must be one value for each row.")
    return [replace(candidate, file=source.name, alone=not candidates[1:]) for candidate in candidates]


def _from_arrays(source: InputFile, entries: Iterable[Entry]) -> list[Candidate]:
    parts = {}
    for entry in entries:
        parts[entry.name] = entry
        parts |= {
            name: Entry(name, f"{source.name}, column {name!r}", x) for name, x in entry.side_columns.items()
        }
    return [
        candidate
        for part in parts.values()
        if part.values.size and (candidate := as_candidate(part, meant=True))
    ]


def _from_text(source: InputFile, wanted: str | None) -> list[Candidate]:
    lines, suffix = list(islice(source.lines(), source.budget.limits.max_rows + 2)), suffix_of(source.name)
    source.budget.check_count(source.name, len(lines) - 1, "rows")
    split, head = best_split(lines, suffix), list(filter(None, lines[:200]))
    usual = split.delimiter == USUAL_DELIMITERS.get(suffix)
    # Lines with ids all differ. Others, such as "Paris, France", are one label unless there is a header.
    delimiter = split.delimiter
    if not (split.named or (split.regular and (usual or len(set(head)) == len(head)))):
        if not _are_spaced_pairs(head):
            return _one_a_line(source, lines, wanted)
        lines, delimiter = ["\t".join(line.split(maxsplit=1)) for line in lines], "tab"
    # In the projector's format, several columns always have a header.
    header = True if suffix == ".tsv" and "meta" in source.name.lower() else None
    try:
        table = table_of_words(lines, delimiter, header, [wanted] if wanted else [], unsure=False)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from error
    return [
        Candidate(name, f"{source.name}, column {name!r}", np.array(cells, "T"), True, not table.header)
        for name, cells in table.columns.items()
        if any(cells) or (cells and sounds_like_labels(name))
    ]


def _heads_ids(first: str, cells: list[str]) -> bool:
    """A vocabulary may start with the word "file", but goes on with other words rather than with paths."""
    return (
        first.isalpha()
        and sounds_like_ids(first)
        and all(re.search(r"[/\d]|\w\.\w", cell) for cell in cells[1:100] if cell)
    )


def _are_spaced_pairs(lines: list[str]) -> bool:
    """Whether each line is an id, a space and a label, as for ImageNet or the nodes of a graph."""
    rows = [line.split(maxsplit=1) for line in lines]
    if {len(row) for row in rows} != {2}:
        return False
    ids, labels = map(set, zip(*rows, strict=True))
    return len(ids) == len(rows) > len(labels)


def _one_a_line(source: InputFile, lines: list[str], wanted: str | None) -> list[Candidate]:
    """Other spaces than the keyboard's may be tokens, and stay."""
    cells, projector = [""] * len(lines), suffix_of(source.name) == ".tsv"
    for line, row in rows_of(lines, "tab"):
        cells[line - 1] = " ".join(filter(None, row))
    cells = list(dropwhile(lambda cell: cell.startswith("# "), cells))
    if (first := next(filter(None, cells), None)) is None:
        return []
    once = cells.count(first) == 1
    headed = first == wanted or (
        once and len(first) > 1 and (sounds_like_labels(first) or _heads_ids(first, cells))
    )
    values = np.array(cells[cells.index(first) + 1 :] if headed else cells, "T")
    name, where = (first, f"{source.name}, column {first!r}") if headed else ("1", source.name)
    # pandas heads an unnamed column with its number.
    may_have_header = not headed and (projector or first == "0" or once)
    may_be_blank = projector and "meta" in source.name.lower()
    found = Candidate(name, where, values, True, may_have_header, values == "", may_be_blank)
    return [found] if any(values) else []
