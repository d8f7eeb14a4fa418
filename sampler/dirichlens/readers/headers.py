"""The lines above a text table: titles, and a header."""

from dataclasses import dataclass

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.delimited import TextRow, padded
from dirichlens.readers.numerals import CellKind, kinds_of
from dirichlens.readers.source import InputFile, listing


@dataclass(frozen=True)
class FirstRows:
    """The rows that a table is judged by, padded to one width. Indexing gives some of them, or one."""

    lines: Array
    widths: Array
    ends: Array
    """The widths without the empty cells at the end."""
    cells: Array
    kinds: Array

    @classmethod
    def of(cls, rows: list[TextRow]) -> "FirstRows":
        widths = np.array([len(row.cells) for row in rows])
        cells = padded(rows, widths.max())
        kinds = kinds_of(cells.ravel()).reshape(cells.shape)
        ends = widths.max() - (kinds != CellKind.EMPTY)[:, ::-1].argmax(1)
        return cls(np.array([row.line for row in rows]), widths, ends, cells, kinds)

    def __getitem__(self, at: int | slice | Array) -> "FirstRows":
        return FirstRows(*(values[at] for values in vars(self).values()))

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def numbers(self) -> Array:
        return self.kinds <= CellKind.COMMA

    @property
    def width(self) -> int:
        """That of most rows."""
        return int(max(self.widths, key=self.widths.tolist().count))


def split_table(source: InputFile, rows: FirstRows, delimiter: str) -> tuple[int, bool]:
    """How many rows stand above the data, and whether the last of those is the header."""
    options = source.options
    if options.skip_lines is not None and options.header is not None:
        start = int(options.header)
    else:
        start = _first_row(source, rows) if options.skip_lines is None else min(_first_row(source, rows), 1)
    if options.header is False or start == len(rows):
        return start, False
    if _stands_out(rows[start:]):
        return start + 1, True
    if start and (options.header or _names_columns(rows[start - 1], rows[start:])):
        return start, True
    if options.header or _numbers_columns(rows[start:]):
        return start + 1, True
    above, first = rows[start - 1], rows[start]
    if start and above.ends > 1 and delimiter != "space" and not any(" " in name for name in above.cells):
        raise InputError(
            f"{source.name}, line {above.lines}: the header names {above.ends} columns, but line "
            f"{first.lines} has {first.ends}. Mend it or, if it is a title, set skip_lines to {above.lines}."
        )
    return start, False


def holds_data(kinds: Array) -> bool:
    """Whether cells are more like a row, perhaps with a bad cell, than like a title or a header."""
    numbers, words = kinds[kinds < CellKind.EMPTY], (kinds == CellKind.TEXT).sum()
    return bool(len(numbers) > words or (len(numbers) == words and (numbers != CellKind.WHOLE).any()))


def counts_rows(rows: FirstRows, column: int = 0) -> bool:
    """Whether a column counts up from 0 or 1."""
    if len(rows) < 2 or (rows.kinds[:, column] > CellKind.ROUND).any():
        return False
    counts = rows.cells[:, column].astype(float)
    return counts[0] in (0, 1) and bool((np.diff(counts) == 1).all())


def _first_row(source: InputFile, rows: FirstRows) -> int:
    # Judge a line by the columns that hold numbers further down: the others are text in every row.
    later = rows[len(rows) // 2 :]
    numeric = np.flatnonzero(4 * (later.kinds[:, : later.width] <= CellKind.LIST).sum(0) >= len(later))
    for start, (kinds, width) in enumerate(zip(rows.kinds, rows.widths, strict=True)):
        if holds_data(kinds[numeric] if width == later.width else kinds):
            return start
    row = rows[min(1, len(rows) - 1)]
    what = "rows of numbers: its only line" if len(rows) == 1 else f"column of numbers: line {row.lines}"
    raise InputError(
        f"{source.name} has no {what} holds {listing([c[:40] for c in row.cells[: row.ends]], 3)}."
    )


def _names_columns(line: FirstRows, rows: FirstRows) -> bool:
    # R's write.table gives the column of row names no header cell.
    short = line.ends == rows.ends[0] - 1 and (line.ends > 1 or counts_rows(rows))
    return bool(line.ends in (rows.ends[0], rows.width) or short)


def _stands_out(rows: FirstRows) -> bool:
    """Whether the first row is rising integers above many fractions: the numbers of some chosen columns."""
    first, whole = rows[0], rows.kinds[:, rows[0].numbers] == CellKind.WHOLE
    if len(rows) <= 10 or not whole.size or not whole[0].all() or whole[1:].any():
        return False
    gaps = np.isin(first.kinds[1 : first.widths], (CellKind.MISSING, CellKind.EMPTY)).any()
    numbers = first.cells[first.numbers].astype(float)
    rising = (np.diff(numbers) > 0).all() if len(numbers) > 1 else numbers[0] == 0
    return bool(rising and not gaps and first.widths == rows.widths[1])


def _numbers_columns(rows: FirstRows) -> bool:
    """Whether the first row is the 0,1,2 that pandas writes above unnamed columns."""
    first, numbers = rows[0], rows[0].cells[rows[0].numbers].tolist()
    # Split by spaces, the blank above the row numbers is no cell.
    blank = not first.cells[0] or (numbers == ["0"] and first.ends < rows.ends[1:].min(initial=3) == 2)
    if blank and counts_rows(rows[1:]):
        return True
    if not numbers or numbers != [str(count) for count in range(len(numbers))]:
        return False
    return len(numbers) > 1 or not first.cells[0] or (rows.kinds[1:, first.numbers] != CellKind.WHOLE).all()
