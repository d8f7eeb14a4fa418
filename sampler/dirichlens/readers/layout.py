"""Where a text table starts and what its columns are, judged from its first rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from dirichlens.errors import InputError
from dirichlens.readers.columns import check_ignored, holds_labels, index_notice, names_rows
from dirichlens.readers.numerals import Decimal, decimal_mark, is_missing, is_number, is_whole
from dirichlens.readers.records import Record, guess_delimiter, records_of
from dirichlens.readers.source import Source, listing

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: Decimal
    first_line: int
    """The line of the first row of data."""
    header: list[str] | None
    names: list[str]
    """One for each column: from the header, or else its position."""
    data: list[int]
    side: list[int]
    empty: list[int]
    """Columns with no name and, so far, no content."""
    notices: list[str]


def find_layout(source: Source) -> Layout:
    options, delimiter = source.options, guess_delimiter(source)
    records = list(_sample(records_of(source, delimiter)))
    table = [record for record in records if not record.comment]
    if not table:
        raise InputError(f"{source.name} is empty: it holds only blank lines and comments.")
    above, rows = _split(source, table)
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    titles, header = _header(source, above, rows, width)
    if header and header is rows[0]:
        rows = rows[1:]
    if not rows:
        raise InputError(f"{source.name} has a header, but no rows.")
    if header and len(_trimmed(header.cells)) == len(_trimmed(rows[0].cells)):
        width = len(rows[0].cells)
    columns = [list(cells) for cells in zip(*(_padded(row.cells, width) for row in rows), strict=True)]

    notices = []
    if titles:
        notices.append(f"Skipped the title, {_line_range(titles)}. Set skip_lines to change that.")
    if header and options.header is None:
        notices.append(f"Took line {header.line} as the header. Set header to false if it is data.")
    if comments := [record for record in records if record.comment and record.line < rows[0].line]:
        notices.append(f"Skipped the comment, {_line_range(comments)}.")
        # np.savetxt writes its header as a comment.
        last = comments[-1]
        if not header and options.header is None and len(last.cells) == width and not _holds_data(last.cells):
            header = last
    given = _given_names(header, columns)
    names = _distinct([name or str(position) for position, name in enumerate(given, 1)])
    check_ignored(source, names)

    data, side, empty, index = [], [], [], []
    for position, (name, cells) in enumerate(zip(names, columns, strict=True)):
        present = [cell for cell in cells if not is_missing(cell)]
        whole = all(is_whole(cell.strip().removesuffix(".0")) for cell in present)
        if name in options.ignore:
            continue
        if not given[position] and not any(map(str.strip, cells)):
            empty.append(position)
        elif name == options.labels or 2 * sum(map(is_number, present)) < len(present):
            side.append(position)
        elif _is_index(source, position - len(empty), given, columns[position:]) or names_rows(
            name, whole, options
        ):
            index.append(name)
        else:
            (side if holds_labels(name, whole, names, options) else data).append(position)
    if index and options.index is None:
        notices.append(index_notice(index))

    decimal = options.decimal or decimal_mark(source.name, (cell for at in data for cell in columns[at]))
    if decimal == "comma" and not options.decimal:
        notices.append("Read commas as decimal marks. Set decimal to point to change that.")
    usual = "tab" if ".tsv" in source.name.lower() else "comma" if ".csv" in source.name.lower() else "space"
    if width > 1 and delimiter != usual and not options.delimiter:
        notices.append(f"Took the {delimiter} as the delimiter. Set delimiter to change that.")
    cells_above = header.cells if header else None
    return Layout(delimiter, decimal, rows[0].line, cells_above, names, data, side, empty, notices)


def _sample(records: Iterator[Record]) -> Iterator[Record]:
    rows = cells = 0
    for record in records:
        yield record
        if not record.comment:
            rows, cells = rows + 1, cells + len(record.cells)
        if rows >= _SAMPLE_ROWS or (rows >= 12 and cells >= _SAMPLE_CELLS):
            return


def _split(source: Source, table: list[Record]) -> tuple[list[Record], list[Record]]:
    """The lines of text above the table, and its rows."""
    options = source.options
    if options.skip_lines is not None and options.header is not None:
        return table[: options.header], table[options.header :] or table
    # Judge a line by the columns that hold numbers at the end of the sample: the rest may be text in any row.
    ends = table[len(table) // 2 :]
    counts = Counter(at for row in ends for at, cell in enumerate(row.cells) if is_number(cell))
    numeric = [at for at, count in counts.items() if 2 * count >= len(ends)]
    width = Counter(len(row.cells) for row in ends).most_common(1)[0][0]
    for start, row in enumerate(table):
        fits = len(row.cells) == width
        if _holds_data([row.cells[at] for at in numeric if at < width] if fits else row.cells):
            if options.skip_lines is not None:
                start = min(start, 1)
            return table[:start], table[start:]
    row = table[min(1, len(table) - 1)]
    if len(table) == 1:
        raise InputError(
            f"{source.name} has no rows of numbers: its only line holds {listing(row.cells, 3)}."
        )
    raise InputError(
        f"{source.name} has no column of numbers: line {row.line} holds {listing(row.cells, 3)}."
    )


def _holds_data(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if is_number(cell) or (cell.strip() and is_missing(cell))]
    words = sum(bool(cell.strip()) for cell in cells) - len(numbers)
    return len(numbers) > words or (len(numbers) == words and not all(map(is_whole, numbers)))


def _header(
    source: Source, above: list[Record], rows: list[Record], width: int
) -> tuple[list[Record], Record | None]:
    """The title lines, and the header."""
    wanted = source.options.header
    if wanted is False:
        return above, None
    if _numbers_columns(rows):
        return above, rows[0]
    if above:
        filled, needed = len(_trimmed(above[-1].cells)), len(_trimmed(rows[0].cells))
        # R's write.table gives the column of row names no header cell.
        short = filled == needed - 1 and (filled > 1 or _counts([row.cells[0] for row in rows]))
        if wanted or filled in (needed, width) or short:
            return above[:-1], above[-1]
        if filled > 1 and all(len(cell.split()) < 2 for cell in above[-1].cells) and _delimited(source):
            raise InputError(
                f"{source.name}, line {above[-1].line}: the header names {filled} columns, but line "
                f"{rows[0].line} has {needed}. Mend it or, if it is a title, "
                f"set skip_lines to {above[-1].line}."
            )
    return above, rows[0] if wanted else None


def _delimited(source: Source) -> bool:
    return guess_delimiter(source) != "space"


def _numbers_columns(rows: list[Record]) -> bool:
    """Whether the first row is the 0,1,2 that pandas writes above unnamed columns."""
    cells = [cell.strip() for cell in rows[0].cells]
    numbers = [cell for cell in cells if is_number(cell)]
    if not cells[0] and all(map(is_whole, numbers)) and _counts([row.cells[0] for row in rows[1:]]):
        return True
    if not numbers or numbers != [str(count) for count in range(len(numbers))]:
        return False
    if len(numbers) > 1:
        return True
    position = cells.index("0")
    below = [cell for row in rows[1:] for cell in row.cells[position : position + 1]]
    return not cells[0] or not any(map(is_whole, below))


def _given_names(header: Record | None, columns: list[list[str]]) -> list[str]:
    cells = [cell.strip() for cell in _trimmed(header.cells)] if header else []
    filled = max((at + 1 for at, column in enumerate(columns) if any(map(str.strip, column))), default=0)
    if header and len(cells) == len(header.cells) == filled - 1:
        cells.insert(0, "")
    return _padded(cells, len(columns))


def _is_index(source: Source, position: int, given: list[str], columns: list[list[str]]) -> bool:
    """Whether the first of `columns`, which stands at `position` among those with content, is row numbers."""
    forced = source.options.index
    if forced is not None:
        return forced and position == 0
    at = len(given) - len(columns)
    if any(given) and not any(given[: at + 1]):
        return True
    if position > 0 or len(columns) == 1 or given[at] == "0" or not _counts(columns[0]):
        return False
    # A few rows of small integers can count up by chance.
    return len(columns[0]) >= 10 or not all(
        is_whole(cell) for cells in columns for cell in cells if is_number(cell)
    )


def _counts(cells: list[str]) -> bool:
    if len(cells) < 2 or not all(map(is_whole, cells)):
        return False
    return int(cells[0]) in (0, 1) and all(int(b) == int(a) + 1 for a, b in pairwise(cells))


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell.strip()), default=0)]


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _line_range(records: list[Record]) -> str:
    first, last = records[0].line, records[-1].line
    return f"line {first}" if first == last else f"lines {first} to {last}"
