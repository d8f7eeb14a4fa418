"""Delimited text, be it activations, labels or a study's texts: its delimiter, its rows and its header."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from statistics import mode
from typing import Any, NamedTuple

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.names import sounds_like_ids, sounds_like_labels, sounds_like_texts
from dirichlens.readers.numerals import CellKind, kinds_of
from dirichlens.readers.source import listing

DELIMITERS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "space": " "}
USUAL_DELIMITERS = {".csv": "comma", ".tsv": "tab"}
COMMENT = re.compile(r"\s*#+(\s|$)")

_NUMERAL = re.compile(r"[-+]?\d[-+\d.,eE]*")
_NAME = re.compile(r"(#? ?[^\W\d][\w.:/()-]{0,40}( [\w()]{1,20}){0,2}|0|)")
_SAMPLE, _NEARLY_ALL = 200, 0.8

csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # A cell may hold a whole embedding.


class TextRow(NamedTuple):
    line: int
    cells: list[str]

    def is_comment(self, width: int, has_words: bool) -> bool:
        """In a column of words, "#" before numbers is a word."""
        first, fits = self.cells[0], len(self.cells) == width
        word = has_words and fits and not first.strip("#") and _NUMERAL.match("".join(self.cells[1:2]))
        return first.startswith("#") and not word and (not fits or bool(COMMENT.match(first)))


class Split(NamedTuple):
    """Whether a delimiter gives a header such as "id,label", and whether it splits nearly all lines alike."""

    delimiter: str
    named: bool
    regular: bool


class TextTable(NamedTuple):
    columns: dict[str, list[Any]]
    header: bool | None = None
    """Whether the first row of delimited text gave the names."""
    notices: Sequence[str] = ()


def best_split(lines: Sequence[str], suffix: str, *, of_numbers: bool = False) -> Split:
    """Spaces are tried only in a table `of_numbers`."""
    head = lines[:_SAMPLE]
    if of_numbers:
        # What parts the numbers of a list within a cell says nothing of the table.
        text = re.sub(r"\[[-+\d\s.,eE]*(\]|\Z)", "0.5", "\n".join(head))
        head = [line[:1000] for line in text.split("\n") if not COMMENT.match(line)]

    def merit(delimiter: str) -> tuple[int, bool, float, bool]:
        rows, spaced = [row.cells for row in rows_of(head, delimiter) if any(row.cells)], delimiter == "space"
        start, named = _start(rows)
        widths = [len(cells) for cells in rows[start:]] or [1]
        named &= widths[0] > 1 and widths.count(1) <= (1 - _NEARLY_ALL) * len(widths)
        alike = widths.count(mode(widths)) / len(widths) if mode(widths) > 1 and not spaced else 0
        # Spaces also stand inside labels, as in "class 3", so they must do much better than the others.
        numbers = _in_numbers(rows) * (2 - spaced) if of_numbers else 0
        return numbers, named, alike, delimiter == USUAL_DELIMITERS.get(suffix)

    merits = {name: merit(name) for name in DELIMITERS if of_numbers or name != "space"}
    best = max(merits, key=merits.__getitem__)
    return Split(best, merits[best][1], merits[best][2] >= _NEARLY_ALL)


def rows_of(
    lines: Iterable[str], delimiter: str, above: int = 0, quotes: bool = True, strict: bool = False
) -> Iterator[TextRow]:
    """The rows that are not blank. `above` is the number of lines that came before these.

    A quote that breaks the rules of CSV is part of its cell. `strict` allows that only between tabs.
    """
    mark, numbered = DELIMITERS[delimiter], enumerate(lines, above + 1)
    for number, line in numbered:
        if '"' in line and quotes and (strict or not COMMENT.match(line)):
            yield from _quoted(chain([(number, line)], numbered), mark, strict and mark != "\t")
        elif cells := _split(line, mark):
            yield TextRow(number, cells)


def table_of_words(
    lines: Iterable[str], delimiter: str, header: bool | None, chosen: Collection[str], *, unsure: bool
) -> TextTable:
    """A table whose header cannot be told by the numbers below it. The user has named the `chosen` columns.

    `unsure` says whether short words that do not come again are a header, though none is a known name.
    """
    found = [row for row in rows_of(lines, delimiter, strict=True) if any(row.cells)]
    rows, notices = [row.cells for row in found], []
    start, named = (0, False) if header is False else _start(rows, chosen)
    if start:
        notices.append(f"Skipped the title, line {listing([row.line for row in found[:start]])}.")
        found, rows = found[start:], rows[start:]
    if not rows:
        return TextTable({})
    line, first = found[0]
    if header is None:
        short_words = len(first) > 1 and all(map(_NAME.fullmatch, first)) and not _recurs(rows)
        header = named or (unsure and short_words)
        notices.append(
            f"Took line {line} as the header. Set header to false if it is not."
            if header
            else f"Took line {line} as an example. Set header to true if it names the columns."
        )
    width = len(first) if header else mode(map(len, rows))
    found = [row for row in found if not header or row.cells != first]
    for line, cells in found:
        if len(cells) < width - (header and not first[-1]) or any(cells[width:]):
            raise InputError(
                f"Line {line} has {len(cells)} column(s), and the table has {width}. Put quotes around a "
                "text that holds the delimiter."
            )
    names = column_names(first if header else [], width)
    return TextTable(dict(zip(names, padded(found, width).T.tolist(), strict=True)), header, notices)


def column_names(header: list[str], width: int) -> list[str]:
    """A different name for each column: from the header, or else its position."""
    names, seen = [], dict[str, int]()
    for at, given in enumerate((header + [""] * width)[:width], 1):
        name = given or f"{'unnamed ' * bool(header)}{at}"
        names.append(f"{name}.{seen[name]}" if name in seen else name)
        seen[name] = seen.get(name, 0) + 1
    return names


def padded(rows: list[TextRow], width: int) -> Array:
    cells = [(row.cells + [""] * (width - len(row.cells)))[:width] for row in rows]
    return np.array(cells, object).reshape(len(rows), width)


def _split(line: str, mark: str) -> list[str]:
    if mark == " " or not line.strip(" "):
        return list(filter(None, line.replace("\t", " ").split(" ")))
    return [cell.strip(" \t") for cell in line.split(mark)]


def _quoted(lines: Iterator[tuple[int, str]], mark: str, strict: bool) -> list[TextRow]:
    """The row that starts on the first line. A quote that would swallow rows of the table is a token."""
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        for number, line in lines:
            taken.append((number, line))
            # The library allows spaces before a cell's quotes, but not after them.
            line = re.sub(
                rf'(?<=[^"]") +(?=[{mark}]|$)', "", line.replace("\t", " ") if mark == " " else line
            )
            yield line.strip(" " * (mark == " ")) + "\n"

    cells: list[str] = []
    with suppress(csv.Error):
        cells = next(csv.reader(feed(), delimiter=mark, skipinitialspace=True, strict=True))
    if strict and not cells:
        raise InputError(
            f"Line {taken[0][0]} has a quote that is left open or stands within a text. Double such quotes."
        )
    if not cells or len(taken) > 1:
        plain = [TextRow(number, split) for number, line in taken if (split := _split(line, mark))]
        alike = all(len(row.cells) == len(plain[0].cells) >= len(cells) for row in plain[:2])
        numeric = not strict and all(any(map(_NUMERAL.fullmatch, row.cells)) for row in plain[:2])
        # In TSV, as GLUE and the projector write it, a quote is often part of the text.
        bare = mark == "\t" and (len(cells) > 1 or any(row.cells == ['"'] for row in plain))
        if not cells or (alike and (numeric or bare) and not re.search(r"\[\s*-?\d", taken[0][1])):
            return plain
    return [TextRow(taken[0][0], [cell.strip(" \t") for cell in cells])]


def _in_numbers(rows: list[list[str]]) -> int:
    # A lone "1,5" is two cells, and "255 128" is two numbers more often than one with grouped thousands.
    cells = [cell for row in rows for cell in row if row[1:] or not re.search(r"[,;|\s]", cell)]
    kinds, (spaced, pointed) = kinds_of(cells), (np.array([x in cell for cell in cells], bool) for x in " .")
    counted = ((kinds == CellKind.LIST) & pointed) | ((kinds <= CellKind.COMMA) & ~spaced)
    return int((np.array(list(map(len, cells))) + 1)[counted].sum())


def _start(rows: list[list[str]], chosen: Collection[str] = ()) -> tuple[int, bool]:
    """The table's first row, below any titles, and whether that is a header which is known by its names."""
    width = mode(map(len, rows or [[]]))
    titles = (
        at for at, row in enumerate(rows) if len(row) >= width and not row[0].startswith(("# ", "sep="))
    )
    below = next(titles, 0)
    for at, cells in enumerate(rows[:10]):
        # pandas leaves its row numbers without a name, and calls a lone column 0.
        of_pandas = not cells[0] and (cells[1:] == ["0"] or rows[(at + 1) % len(rows)][0].isdigit())
        named = are_names(cells) or any(name in cells and not name.isdigit() for name in chosen)
        # A spreadsheet pads its title to the width of the table, so only a header below it gives it away.
        on_top = all(sum(map(bool, title)) < len(cells) for title in rows[below:at])
        if on_top and (of_pandas or (named and not _recurs(rows[at:]))):
            return at, True
    return below, False


def are_names(cells: list[str]) -> bool:
    kinds = (sounds_like_texts, sounds_like_labels, sounds_like_ids)
    known = any(" " not in cell and sounds_like(cell) for cell in cells for sounds_like in kinds)
    plain = {"text", "sentence", "label"}.intersection(map(str.lower, cells))
    return bool(plain) or (known and all(map(_NAME.fullmatch, cells)))


def _recurs(rows: list[list[str]]) -> bool:
    """Whether a cell of the first row comes again below it, as a label does, other than in a copy of it."""
    later = (cells for cells in rows[1:] if cells != rows[0])
    return any(name and name == cell for cells in later for name, cell in zip(rows[0], cells, strict=False))
