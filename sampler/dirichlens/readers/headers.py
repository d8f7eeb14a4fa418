"""The lines above a text table: titles, and a header."""

from collections import Counter
from itertools import pairwise

from dirichlens.errors import InputError
from dirichlens.readers.numerals import is_missing, is_number, is_whole
from dirichlens.readers.records import Record
from dirichlens.readers.source import InputFile, listing


def split_table(
    source: InputFile, records: list[Record], delimiter: str
) -> tuple[list[Record], Record | None, list[Record]]:
    """Sort the first records into the title's lines, the header and rows."""
    options = source.options
    if options.skip_lines is not None and options.header is not None:
        start = int(options.header)
    else:
        start = _first_row(source, records)
        start = start if options.skip_lines is None else min(start, 1)
    above, rows = records[:start], records[start:]
    if options.header is False:
        return above, None, rows
    if rows and _stands_out(rows):
        return above, rows[0], rows[1:]
    if above and (options.header or not rows or _names_columns(above[-1], rows)):
        return above[:-1], above[-1], rows
    if options.header or _numbers_columns(rows):
        return above, rows[0], rows[1:]
    names = trimmed(above[-1].cells) if above else []
    if len(names) > 1 and delimiter != "space" and all(len(name.split()) < 2 for name in names):
        raise InputError(
            f"{source.name}, line {above[-1].line}: the header names {len(names)} columns, but line "
            f"{rows[0].line} has {len(trimmed(rows[0].cells))}. Mend it or, if it is a title, "
            f"set skip_lines to {above[-1].line}."
        )
    return above, None, rows


def holds_data(cells: list[str]) -> bool:
    """Whether cells are more like a row, perhaps with a bad cell, than like a title or a header."""
    numbers = [cell for cell in cells if is_number(cell) or (cell.strip() and is_missing(cell))]
    words = sum(bool(cell.strip()) for cell in cells) - len(numbers)
    return len(numbers) > words or (len(numbers) == words and not all(map(is_whole, numbers)))


def counts_rows(cells: list[str]) -> bool:
    """Whether a column counts up from 0 or 1."""
    if len(cells) < 2 or not all(map(is_whole, cells)):
        return False
    return int(cells[0]) in (0, 1) and all(int(after) == int(before) + 1 for before, after in pairwise(cells))


def usual_width(rows: list[Record]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last one that is not empty."""
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)]


def _first_row(source: InputFile, records: list[Record]) -> int:
    # Judge a line by the columns that hold numbers further down: the others are text in every row.
    later = records[len(records) // 2 :]
    counts = Counter(at for row in later for at, cell in enumerate(row.cells) if is_number(cell))
    width = usual_width(later)
    numeric = [at for at, count in counts.items() if 4 * count >= len(later) and at < width]
    for start, row in enumerate(records):
        if holds_data([row.cells[at] for at in numeric] if len(row.cells) == width else row.cells):
            return start
    if len(records) == 1:
        cells = listing(records[0].cells, 3)
        raise InputError(f"{source.name} has no rows of numbers: its only line holds {cells}.")
    cells = listing([cell[:40] for cell in records[1].cells], 3)
    raise InputError(f"{source.name} has no column of numbers: line {records[1].line} holds {cells}.")


def _names_columns(line: Record, rows: list[Record]) -> bool:
    filled, needed = len(trimmed(line.cells)), len(trimmed(rows[0].cells))
    # R's write.table gives the column of row names no header cell.
    short = filled == needed - 1 and (filled > 1 or counts_rows([row.cells[0] for row in rows]))
    return filled in (needed, usual_width(rows)) or short


def _stands_out(rows: list[Record]) -> bool:
    """Whether the first row is rising integers above many fractions: the numbers of some chosen columns."""
    first = {at: cell for at, cell in enumerate(rows[0].cells) if is_number(cell)}
    if len(rows) <= 10 or not first or not all(map(is_whole, first.values())):
        return False
    if len(rows[0].cells) != len(rows[1].cells) or any(map(is_missing, rows[0].cells[1:])):
        return False
    numbers = [int(cell) for cell in first.values()]
    rising = all(before < after for before, after in pairwise(numbers)) and (
        len(numbers) > 1 or numbers == [0]
    )
    return rising and not any(
        is_whole(cell) for row in rows[1:] for at, cell in enumerate(row.cells) if at in first
    )


def _numbers_columns(rows: list[Record]) -> bool:
    """Whether the first row is the 0,1,2 that pandas writes above unnamed columns."""
    cells = [cell.strip() for cell in rows[0].cells]
    if not cells[0] and counts_rows([row.cells[0].removesuffix(".0") for row in rows[1:]]):
        return True
    numbers = [cell for cell in cells if is_number(cell)]
    if not numbers or numbers != [str(count) for count in range(len(numbers))]:
        return False
    if len(numbers) > 1:
        return True
    position = cells.index("0")
    below = [cell for row in rows[1:] for cell in row.cells[position : position + 1]]
    return not cells[0] or not any(map(is_whole, below))
