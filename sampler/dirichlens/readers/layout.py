"""Where a text table starts and what its columns are, judged from its first rows."""

import re
from itertools import islice

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.columns import (
    ColumnRoles,
    FirstValues,
    check_ignored,
    check_vectors_were_read,
    numbered_series,
    sort_columns,
)
from dirichlens.readers.delimited import COMMENT, USUAL_DELIMITERS, TextRow, best_split, column_names, rows_of
from dirichlens.readers.formats import WORD_VECTORS, suffix_of
from dirichlens.readers.headers import FirstRows, counts_rows, holds_data, split_table
from dirichlens.readers.list_columns import holds_printed_lists
from dirichlens.readers.names import sounds_like_vectors
from dirichlens.readers.numerals import CellKind, DecimalMark, kinds_of, numbers_of
from dirichlens.readers.source import InputFile, listing

_MOST_ROWS, _LEAST_ROWS, _SAMPLE_CHARACTERS = 200, 12, 2**18


class TableLayout:
    """Filled in as it is found."""

    delimiter: str
    promised_rows = 0
    """From word2vec's first line. Below one, a row starts with its word or id, and quotes mean nothing."""
    has_words: bool
    """Whether the first column is text."""
    first_line: int
    header: list[str]
    repeated: list[str] | None
    """The header, unless a row could equal it by chance."""
    names: list[str]
    """One for each column: from the header, or else its position."""
    span: range
    """The columns without those at either edge that have no name and, so far, no content."""
    roles: ColumnRoles
    numeric: set[str]
    """The columns whose first cells are numbers."""
    lists: list[str]
    """The columns of printed lists. If there are any, they are the data."""
    decimal: DecimalMark
    notices: list[str]


def find_layout(source: InputFile) -> TableLayout:
    options, suffix, head = source.options, suffix_of(source.name), list(islice(source.lines(), 50))
    layout = TableLayout()
    layout.delimiter = options.delimiter or best_split(head, suffix, of_numbers=True).delimiter
    layout.notices = []
    shape = (
        re.fullmatch(r"([1-9]\d{,11})\s(\d{1,9})\s*", head[0]) if head[1:] and not options.header else None
    )
    if shape and 1 < int(shape[2]) == len(re.findall(r"[ \t][^ \t]", head[1])):
        layout.promised_rows = int(shape[1])
    most = np.clip(_SAMPLE_CHARACTERS // (1 + max(map(len, head), default=0)), _LEAST_ROWS, _MOST_ROWS)
    rows = _find_rows(source, layout, *_sample(source, layout, most))
    _find_columns(source, layout, rows)
    notices = layout.notices
    if layout.decimal == "comma" and not options.decimal:
        notices.append("Read commas as decimal marks. Set decimal to point to change that.")
    usual = USUAL_DELIMITERS.get(suffix, "space")
    if len(layout.names) > 1 and layout.delimiter != usual and not options.delimiter:
        notices.append(f"Took the {layout.delimiter} as the delimiter. Set delimiter to change that.")
    return layout


def _sample(source: InputFile, layout: TableLayout, most: int) -> tuple[list[TextRow], list[TextRow]]:
    """The first rows, and the comments among them."""
    above = (source.options.skip_lines or 0) + bool(layout.promised_rows)
    plain, marked = list[TextRow](), list[TextRow]()
    for row in rows_of(source.lines(above), layout.delimiter, above, quotes=not layout.promised_rows):
        if len(plain) == most:
            break
        if any(row.cells):
            (marked if COMMENT.match(row.cells[0]) else plain).append(row)
    if not plain:
        raise InputError(f"{source.name} is empty: it holds only blank lines and comments.")
    later = plain[len(plain) // 2 :]
    layout.has_words = bool(layout.promised_rows or _is_text(kinds_of([row.cells[0] for row in later])))
    words = [row for row in marked if not row.is_comment(len(later[0].cells), layout.has_words)]
    return sorted(plain + words), [row for row in marked if row not in words]


def _find_rows(
    source: InputFile, layout: TableLayout, sample: list[TextRow], comments: list[TextRow]
) -> FirstRows:
    """The first rows of data. What stands above them is the header, or goes into the notices."""
    rows, guessing, notices = FirstRows.of(sample), source.options.header is None, layout.notices
    start, headed = (0, False) if layout.promised_rows else split_table(source, rows, layout.delimiter)
    if start == len(rows):
        raise InputError(f"{source.name} has a header, but no rows.")
    header, layout.first_line = sample[start - 1] if headed else None, sample[start].line
    if titles := [row.line for row in sample[: start - headed]]:
        notices.append(f"Skipped the title, line {listing(titles)}. Set skip_lines to change that.")
    if comments := [row for row in comments if row.line < layout.first_line]:
        notices.append(f"Skipped the comment, line {listing([row.line for row in comments])}.")
        # np.savetxt writes its header as a comment.
        line, (first, *cells) = comments[-1]
        names = [*filter(None, [first.lstrip("# \t")]), *cells]
        if guessing and not headed and len(names) == rows[start:].width and not holds_data(kinds_of(names)):
            header = TextRow(line, names)
    if header and guessing:
        notices.append(f"Took line {header.line} as the header. Set header to false if it is not.")
    elif guessing and sample[start].cells == ["0"]:
        notices.append("Took the first 0 as data. Set header to true if it is pandas' name for the column.")
    layout.header = header.cells if header else []
    return rows[start:]


def _find_columns(source: InputFile, layout: TableLayout, rows: FirstRows) -> None:
    options, header = source.options, layout.header
    given = header[: max((at + 1 for at, name in enumerate(header) if name), default=0)]
    width = int(rows.widths[0]) if header and len(given) == rows.ends[0] else rows.width
    kinds = rows.kinds[:, :width]
    filled = np.flatnonzero((kinds != CellKind.EMPTY).any(0))
    if 0 < len(given) == len(header) == filled.max(initial=0):
        given.insert(0, "")  # R's write.table has no header cell above the row names.
    given = (given + [""] * width)[:width]
    layout.names = column_names(given if header else [], width)
    check_ignored(source, layout.names)
    named = np.flatnonzero(list(map(bool, given)))
    used = np.union1d(filled, named).tolist() or [0]
    layout.span = span = range(used[0], used[-1] + 1)

    whole, first = np.all((kinds <= CellKind.ROUND) | (kinds >= CellKind.MISSING), axis=0), span.start
    # pandas and R leave the header blank above row names.
    index = (np.arange(width) < (named[0] if named.size else 0)) & (whole | (np.arange(width) == first))
    # A few rows can count up by chance, unless they alone are written as integers.
    apart = (kinds[:, first] == CellKind.WHOLE).all() and (rows.kinds[rows.numbers] != CellKind.WHOLE).any()
    telling = len(rows) >= 10 or apart
    index[first] |= width - first > 1 and given[first] != "0" and counts_rows(rows, first) and telling
    ids = width > 1 and (kinds[:, first] == CellKind.WHOLE).all() and not whole[first + 1 :].any()
    index[first] |= bool(layout.promised_rows) or (ids and suffix_of(source.name) in WORD_VECTORS.suffixes)
    index = index if options.index is None else (np.arange(width) == first) & options.index
    names, numeric = layout.names, ~_is_text(kinds)
    wanted = [at for at in span if names[at] not in options.ignore]
    counted = [at for at in wanted if numeric[at] and names[at] not in (options.labels, options.ids)]
    layout.decimal = options.decimal or _decimal_mark(source, rows.cells[:, counted], kinds[:, counted])
    cells = np.where(kinds <= CellKind.COMMA, rows.cells[:, :width], "nan")
    numbers = numbers_of(cells.ravel(), layout.decimal).reshape(cells.shape)
    rivals = int((~whole[counted]).sum()) or len(
        numbered_series([names[at] for at in counted]) if header else ()
    )
    words = [at for at in wanted if not numeric[at]]
    layout.lists = [names[at] for at in words if holds_printed_lists(names[at], rows.cells[:, at], rivals)]
    integer = np.all((kinds == CellKind.WHOLE) | (kinds >= CellKind.MISSING), axis=0)
    table = FirstValues(names, numbers, numeric, integer, index, bool(header))
    layout.roles = sort_columns(source, table, span, has_lists=bool(layout.lists))
    data, layout.numeric = layout.roles.data, {names[at] for at in wanted if numeric[at]}
    if not layout.lists:
        doubtful = [names[at] for at in words if sounds_like_vectors(names[at])]
        check_vectors_were_read(source, doubtful, [names[at] for at in data])
    by_chance = "".join(header).isdigit() and (width < 3 or whole[data].any())
    layout.repeated = None if by_chance else header
    if ids and not header and options.index is None and first in data:
        layout.notices.append(f"Took column {first + 1} as data. Set index to true if its integers are ids.")
    if empty := [at + 1 for at in range(width) if at not in span]:
        layout.notices.append(f"Left out column {listing(empty)}: it is empty.")


def _is_text(kinds: Array) -> Array:
    """Labels may include integers. A fair share of fractions marks numbers, however many cells are spoilt."""
    numbers, whole = (kinds <= CellKind.COMMA).sum(0), (kinds == CellKind.WHOLE).sum(0)
    present = ((kinds != CellKind.MISSING) & (kinds != CellKind.EMPTY)).sum(0)
    return np.asarray((2 * numbers < present) & (10 * (numbers - whole) < present))


def _decimal_mark(source: InputFile, cells: Array, kinds: Array) -> DecimalMark:
    """The mark under which more of the cells are numbers."""
    points, commas = np.isin(kinds, (CellKind.POINT, CellKind.ROUND)).sum(), (kinds == CellKind.COMMA).sum()
    if not points + commas and (doubtful := cells[kinds == CellKind.DOUBTFUL]).size:
        raise InputError(
            f"{source.name}: the comma in {doubtful[0]!r} may be a decimal mark or may group thousands. "
            "Set decimal to comma or point."
        )
    return "point" if points >= commas else "comma"
