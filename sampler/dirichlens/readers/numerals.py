"""Numbers as programs and spreadsheets write them, judged and converted many cells at a time."""

from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dirichlens.arrays import Array

DecimalMark = Literal["point", "comma"]

_NUMBER = r"[+-]?(([1-9]\d{0,2}([MARK ']\d{3})+|\d+)(POINT\d*)?|POINT\d+)([eE][+-]?\d+)?"
_WITH_POINT = _NUMBER.replace("MARK", ",").replace("POINT", r"\.")
_ITEM = r"(np\.\w+\()?(-?\.?\d[\d.e+-]*|nan|-?inf)\)?"
_BARE, _FRACTION = r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?", r"[+-]?\d*\.\d+([eE][+-]?\d+)?"
_REST = r"[-+\d.,;| eEnaif]*"
# As Python, NumPy, PyTorch and JSON print one; or joined by hand, as a tuple or as PostgreSQL's array.
PRINTED_LIST = "|".join(
    [
        rf"(?s:(\w+\()?\[+\s*{_ITEM}[,\s]+{_ITEM}.*\](,[^\]]*)?\)?)",
        *(
            rf"[({{]?({_BARE}({mark}{_BARE}){{2}}({mark}{_REST})?|{_FRACTION}{mark}{_FRACTION})[)}}]?"
            for mark in (", ?", "; ?", r"\|", " +")
        ),
    ]
)


class CellKind(IntEnum):
    """What a cell holds. The kinds up to `COMMA` are numbers: 7, 7.0, 1,234, 1.234, 0.5 and 0,5."""

    WHOLE, ROUND, DOUBTFUL, EITHER, POINT, COMMA, LIST, MISSING, EMPTY, TEXT = range(10)


_PATTERNS = {
    CellKind.WHOLE: r"[+-]?\d+",
    CellKind.ROUND: r"[+-]?\d+\.0",
    CellKind.DOUBTFUL: r"[+-]?[1-9]\d{0,2},\d{3}",
    CellKind.EITHER: r"[+-]?([1-9]\d{0,2}(\.\d{3}|([ ']\d{3})+)|\d+)([eE][+-]?\d+)?",
    CellKind.POINT: _WITH_POINT,
    CellKind.COMMA: _NUMBER.replace("MARK", ".").replace("POINT", ","),
    CellKind.LIST: PRINTED_LIST,
    CellKind.MISSING: r"(?i:[+-]?(nan|inf(inity)?)|na|n/a|#n/a|<na>|null|none|-|\?)",
    CellKind.EMPTY: "",
}


def matches(cells: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def kinds_of(texts: Iterable[str]) -> Array:
    """Each cell's `CellKind`: the first whose pattern it has."""
    cells = _typed(pa.array(texts, pa.large_string()))
    kinds, left = np.full(len(cells), CellKind.TEXT, np.int8), np.arange(len(cells))
    for kind, pattern in _PATTERNS.items():
        if (found := matches(cells, pattern)).any():
            kinds[left[found]], left, cells = kind, left[~found], cells.filter(~found)
    return kinds


def numbers_of(texts: Iterable[str], decimal: DecimalMark) -> Array:
    """Each cell's value, or NaN."""
    cells = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.large_string())
    if decimal == "comma":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "'"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.array(cells.cast(pa.float64()))
    cells = _typed(cells)
    plain = pc.if_else(matches(cells, _WITH_POINT), pc.replace_substring_regex(cells, "[, ']", ""), "nan")
    return np.array(plain.cast(pa.float64()))


def _typed(cells: pa.Array) -> pa.Array:
    """With the minus signs and spaces of a keyboard."""
    cells = pc.replace_substring_regex(cells, "[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]", " ")
    return pc.ascii_trim_whitespace(pc.replace_substring(cells, "\N{MINUS SIGN}", "-"))
