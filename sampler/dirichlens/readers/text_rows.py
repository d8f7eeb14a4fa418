"""The lines of a text table, split into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array
from dirichlens.readers.numerals import CellKind, kinds_of

DELIMITERS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "space": " "}
COMMENT = re.compile(r"\s*#+(\s|$)")

_NUMERAL = re.compile(r"[-+]?\d[-+\d.,eE]*")

csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # A cell may hold a whole embedding.


class TextRow(NamedTuple):
    line: int
    cells: list[str]

    def is_comment(self, width: int, has_words: bool) -> bool:
        """In a column of words, "#" before numbers is a word."""
        first, fits = self.cells[0], len(self.cells) == width
        word = has_words and fits and not first.strip("#") and _NUMERAL.match("".join(self.cells[1:2]))
        return first.startswith("#") and not word and (not fits or bool(COMMENT.match(first)))


def rows_of(lines: Iterable[str], delimiter: str, above: int = 0, quotes: bool = True) -> Iterator[TextRow]:
    """The rows that are not blank. `above` is the number of lines that came before these."""
    mark, numbered = DELIMITERS[delimiter], enumerate(lines, above + 1)
    for number, line in numbered:
        if '"' in line and quotes and not COMMENT.match(line):
            yield from _quoted(chain([(number, line)], numbered), mark)
        elif cells := _split(line, mark):
            yield TextRow(number, cells)


def padded(rows: list[TextRow], width: int) -> Array:
    return np.array([(row.cells + [""] * (width - len(row.cells)))[:width] for row in rows], object)


def guess_delimiter(head: list[str], is_tsv: bool) -> str:
    """The delimiter that leaves the most text of these lines in cells that are numbers."""
    # What parts the numbers of a list within a cell says nothing of the table.
    text = re.sub(r"\[[-+\d\s.,eE]*(\]|\Z)", "0.5", "\n".join(head))
    head = [line[:1000] for line in text.split("\n") if not COMMENT.match(line)]

    def merit(delimiter: str) -> tuple[int, bool, bool]:
        rows, spaced = [row.cells for row in rows_of(head, delimiter)], delimiter == "space"
        # A lone "1,5" is two cells, and "255 128" is two numbers more often than one with grouped thousands.
        cells = [cell for row in rows for cell in row if " " not in cell and (row[1:] or "," not in cell)]
        numeric = int((np.array(list(map(len, cells))) + 1)[kinds_of(cells) <= CellKind.COMMA].sum())
        # Spaces also stand inside labels, as in "class 3", so they must do much better than the others.
        splits = not spaced and all(row[1:] for row in rows)
        return numeric * (2 - spaced), splits, is_tsv and delimiter == "tab"

    return max(DELIMITERS, key=merit)


def _split(line: str, mark: str) -> list[str]:
    if mark == " " or not line.strip(" "):
        return list(filter(None, line.replace("\t", " ").split(" ")))
    return [cell.strip(" \t") for cell in line.split(mark)]


def _quoted(lines: Iterator[tuple[int, str]], mark: str) -> list[TextRow]:
    """The row that starts on the first line. A quote that would swallow rows of the table is a token."""
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        for number, line in lines:
            taken.append((number, line))
            yield (line.replace("\t", " ").strip(" ") if mark == " " else line) + "\n"

    cells: list[str] = []
    with suppress(csv.Error):
        cells = next(csv.reader(feed(), delimiter=mark, skipinitialspace=True))
    if not cells or len(taken) > 1 or cells[-1].endswith("\n"):
        plain = [TextRow(number, split) for number, line in taken if (split := _split(line, mark))]
        alike = all(len(row.cells) == len(plain[0].cells) >= len(cells) for row in plain[:2])
        numeric = all(any(map(_NUMERAL.fullmatch, row.cells)) for row in plain[:2])
        if not cells or (alike and numeric and not re.search(r"\[\s*-?\d", taken[0][1])):
            return plain
    return [TextRow(taken[0][0], [cell.strip(" \t") for cell in cells])]
