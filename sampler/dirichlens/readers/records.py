"""The lines of a text table, split into cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from dirichlens.errors import InputError
from dirichlens.readers.formats import suffix_of
from dirichlens.readers.numerals import is_number
from dirichlens.readers.source import InputFile

DELIMITERS = {"comma": ",", "tab": "\t", "semicolon": ";", "pipe": "|", "space": " "}

_COMMENT = re.compile(r"\s*#+(\s|$)")
_LONGEST_LINE = 2**26


class Record(NamedTuple):
    line: int
    cells: list[str]
    comment: bool


def lines_of(source: InputFile) -> Iterator[str]:
    """The file's lines, less those that the options skip."""
    options = source.options
    try:
        with source.path.open(encoding=options.encoding) as stream:
            for line in islice(iter(lambda: stream.readline(_LONGEST_LINE), ""), options.skip_lines, None):
                if "\0" in line:
                    raise UnicodeError("it holds a zero byte")
                if len(line) == _LONGEST_LINE:
                    raise InputError(f"{source.name} has a line of over {_LONGEST_LINE:,} characters.")
                yield line
    except UnicodeError as error:
        raise InputError(
            f"{source.name} is not {options.encoding.removesuffix('-sig')} text ({error}). Save it as UTF-8, "
            "or set encoding, to utf-16 or cp1252 for example."
        ) from error


def records_of(source: InputFile, delimiter: str, empty_rows: list[int] | None = None) -> Iterator[Record]:
    """Every record that is not blank. The lines that hold only empty cells are noted in `empty_rows`."""
    comments: set[int] = set()

    def without_comment_marks(lines: Iterable[str]) -> Iterator[str]:
        for count, line in enumerate(lines, 1):
            if mark := _COMMENT.match(line):
                comments.add(count)
                # A stray quote in a comment must not swallow the lines below it.
                line = line[mark.end() :].replace('"', "")
            yield line

    skipped = source.options.skip_lines or 0
    reader = csv.reader(
        _spaced(without_comment_marks(lines_of(source)), delimiter),
        delimiter=DELIMITERS[delimiter],
        skipinitialspace=True,
    )
    ended = 0
    try:
        for cells in reader:
            began, ended = ended, reader.line_num
            comment = began + 1 in comments
            if ended > began + 1 and delimiter == "space":
                raise InputError(f"{source.name}, line {skipped + began + 1}: a quote is left open.")
            if any(map(str.strip, cells)):
                yield Record(skipped + ended, cells, comment)
            elif empty_rows is not None and not comment and (len(cells) > 1 or cells == [""]):
                empty_rows.append(skipped + ended)
    except csv.Error as error:
        raise InputError(
            f"{source.name}, line {skipped + ended + 1}: {error}. Is a quote left open?"
        ) from error


def guess_delimiter(source: InputFile) -> str:
    """The delimiter that leaves the most text in cells that are numbers."""
    if source.options.delimiter:
        return source.options.delimiter
    table = (line for line in lines_of(source) if line.strip() and not _COMMENT.match(line))
    head = [line[:1000] for line in islice(table, 50)]

    def merit(delimiter: str) -> tuple[int, bool, bool]:
        rows = list(
            csv.reader(_spaced(head, delimiter), delimiter=DELIMITERS[delimiter], skipinitialspace=True)
        )
        # A lone "1,5" is two cells: only a line that something else splits can hold decimal commas.
        cells = [cell for row in rows for cell in row if len(row) > 1 or "," not in cell]
        numeric = sum(len(cell.strip()) + 1 for cell in cells if _is_lone_number(cell))
        splits = delimiter != "space" and all(len(row) > 1 for row in rows)
        # Spaces also stand inside labels, as in "class 3", so they must do much better than the others.
        return (
            numeric if delimiter == "space" else 2 * numeric,
            splits,
            delimiter == "tab" and suffix_of(source.name) == ".tsv",
        )

    return max(DELIMITERS, key=merit)


def _is_lone_number(cell: str) -> bool:
    # "255 128" is two numbers more often than it is one with grouped thousands.
    return " " not in cell.strip() and is_number(cell)


def _spaced(lines: Iterable[str], delimiter: str) -> Iterable[str]:
    return (line.replace("\t", " ").strip() for line in lines) if delimiter == "space" else lines
