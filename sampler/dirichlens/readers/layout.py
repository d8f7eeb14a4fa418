"""Where a text table starts and what its columns are, judged from its first rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from dirichlens.errors import InputError
from dirichlens.readers.columns import check_ignored, holds_labels, index_notice, names_rows
from dirichlens.readers.headers import counts_rows, holds_data, split_table, trimmed, usual_width
from dirichlens.readers.numerals import Decimal, decimal_mark, is_missing, is_number, is_whole
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.records import Record, guess_delimiter, records_of
from dirichlens.readers.source import InputFile, listing

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000
_LIST = re.compile(r"(tensor\(|array\()?\[\s*-?\d+\.\d*(e[+-]\d+)?[,\s]+-?\d")


@dataclass
class Layout:
    delimiter: str
    first_line: int
    """The line of the first row of data."""
    header: list[str] | None
    names: list[str]
    """One for each column: from the header, or else its position."""
    decimal: Decimal = "point"
    data: list[int] = field(default_factory=list)
    side: list[int] = field(default_factory=list)
    empty: list[int] = field(default_factory=list)
    """Columns at either edge with no name and, so far, no content."""
    notices: list[str] = field(default_factory=list)


def find_layout(source: InputFile) -> Layout:
    options, delimiter = source.options, guess_delimiter(source)
    header, rows, notices = _find_rows(source, delimiter)
    header_fits = header and len(trimmed(header.cells)) == len(trimmed(rows[0].cells))
    width = len(rows[0].cells) if header_fits else usual_width(rows)
    columns = [list(cells) for cells in zip(*(_padded(row.cells, width) for row in rows), strict=True)]
    given = _given_names(header, columns)
    names = _distinct([name or (f"unnamed {at}" if header else str(at)) for at, name in enumerate(given, 1)])
    check_ignored(source, names)

    layout = Layout(delimiter, rows[0].line, header.cells if header else None, names, notices=notices)
    _sort_columns(layout, given, columns, options)
    for position in layout.side:
        if _LIST.match(columns[position][0]):
            raise InputError(
                f"{source.name}, column {names[position]!r} holds lists written as text, such as "
                f"{columns[position][0][:30]!r}. Save them as Parquet or as an array."
            )
    cells = (cell for position in layout.data for cell in columns[position])
    layout.decimal = options.decimal or decimal_mark(source.name, cells)
    if layout.decimal == "comma" and not options.decimal:
        notices.append("Read commas as decimal marks. Set decimal to point to change that.")
    usual = "tab" if ".tsv" in source.name.lower() else "comma" if ".csv" in source.name.lower() else "space"
    if width > 1 and delimiter != usual and not options.delimiter:
        notices.append(f"Took the {delimiter} as the delimiter. Set delimiter to change that.")
    return layout


def _find_rows(source: InputFile, delimiter: str) -> tuple[Record | None, list[Record], list[str]]:
    """The header, the first rows, and notices of what stood above them."""
    records, guessing = list(_sample(records_of(source, delimiter))), source.options.header is None
    table = [record for record in records if not record.comment]
    if not table:
        raise InputError(f"{source.name} is empty: it holds only blank lines and comments.")
    titles, header, rows = split_table(source, table, delimiter)
    if not rows:
        raise InputError(f"{source.name} has a header, but no rows.")
    notices = []
    if titles:
        notices.append(f"Skipped the title, {_line_range(titles)}. Set skip_lines to change that.")
    if comments := [record for record in records if record.comment and record.line < rows[0].line]:
        notices.append(f"Skipped the comment, {_line_range(comments)}.")
        # np.savetxt writes its header as a comment.
        last = comments[-1].cells
        if guessing and not header and len(last) == usual_width(rows) and not holds_data(last):
            header = comments[-1]
    if header and guessing:
        notices.append(f"Took line {header.line} as the header. Set header to false if it is not.")
    elif guessing and [cell.strip() for cell in rows[0].cells] == ["0"]:
        notices.append(
            "Took the first 0 as data. Set header to true if it is the name that pandas gives a column."
        )
    return header, rows, notices


def _sample(records: Iterator[Record]) -> Iterator[Record]:
    rows = cells = 0
    for record in records:
        yield record
        if not record.comment:
            rows, cells = rows + 1, cells + len(record.cells)
        if rows >= _SAMPLE_ROWS or (rows >= 12 and cells >= _SAMPLE_CELLS):
            return


def _sort_columns(layout: Layout, given: list[str], columns: list[list[str]], options: ReadOptions) -> None:
    used = [at for at, cells in enumerate(columns) if given[at] or any(map(str.strip, cells))] or [0]
    # pandas and R leave the header blank above row names.
    unnamed = next((at for at, name in enumerate(given) if name), 0)
    index = []
    for position, (name, cells) in enumerate(zip(layout.names, columns, strict=True)):
        present = [cell for cell in cells if not is_missing(cell)]
        whole = all(is_whole(cell.strip().removesuffix(".0")) for cell in present)
        if options.index is not None:
            is_index = options.index and position == used[0]
        elif position == used[0]:
            is_index = position < unnamed or (given[position] != "0" and _numbers_rows(columns[position:]))
        else:
            is_index = position < unnamed and whole
        if name in options.ignore:
            continue
        if not used[0] <= position <= used[-1]:
            layout.empty.append(position)
        elif name == options.labels or _is_text(present):
            layout.side.append(position)
        elif is_index or names_rows(name, whole, options):
            index.append(name)
        else:
            (layout.side if holds_labels(name, whole, layout.names, options) else layout.data).append(
                position
            )
    if index and options.index is None:
        layout.notices.append(index_notice(index))
    if layout.empty:
        layout.notices.append(f"Left out column {listing([at + 1 for at in layout.empty])}: it is empty.")


def _is_text(cells: list[str]) -> bool:
    """Labels may include integers. A fair share of fractions marks numbers, however many cells are spoilt."""
    numbers = [cell for cell in cells if is_number(cell)]
    fractions = sum(not is_whole(cell) for cell in numbers)
    return 2 * len(numbers) < len(cells) and 10 * fractions < len(cells)


def _numbers_rows(columns: list[list[str]]) -> bool:
    """Whether the first of these columns merely counts the rows."""
    if len(columns) == 1 or not counts_rows(columns[0]):
        return False
    # A few rows of small integers can count up by chance.
    numbers = (cell for cells in columns for cell in cells if is_number(cell))
    return len(columns[0]) >= 10 or not all(map(is_whole, numbers))


def _given_names(header: Record | None, columns: list[list[str]]) -> list[str]:
    cells = [cell.strip() for cell in trimmed(header.cells)] if header else []
    filled = max((at + 1 for at, column in enumerate(columns) if any(map(str.strip, column))), default=0)
    if header and len(cells) == len(header.cells) == filled - 1:
        cells.insert(0, "")
    return _padded(cells, len(columns))


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct


def _padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _line_range(records: list[Record]) -> str:
    first, last = records[0].line, records[-1].line
    return f"line {first}" if first == last else f"lines {first} to {last}"
