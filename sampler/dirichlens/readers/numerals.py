"""Numbers as programs and spreadsheets write them."""

import re
from collections.abc import Iterable
from typing import Literal

from dirichlens.errors import InputError

Decimal = Literal["point", "comma"]

_MISSING = re.compile(r"|[+-]?(nan|inf(inity)?)|na|n/a|#n/a|<na>|null|none|-|\?", re.IGNORECASE)
_WHOLE = re.compile(r"[+-]?\d+")
_TYPESET = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": " ", "\N{NARROW NO-BREAK SPACE}": " "})
_SWAP_MARKS = str.maketrans(".,", ",.")
_NUMBER = re.compile(r"[+-]?(([1-9]\d{0,2}([, ']\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_GROUPING = str.maketrans("", "", ", '")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or says that it holds no finite number."""
    return bool(_MISSING.fullmatch(cell.strip()))


def is_whole(cell: str) -> bool:
    return bool(_WHOLE.fullmatch(cell.strip()))


def with_points(cells: list[str], decimal: Decimal) -> list[str]:
    return cells if decimal == "point" else "\0".join(cells).translate(_SWAP_MARKS).split("\0")[: len(cells)]


def number(cell: str, decimal: Decimal) -> float | None:
    """The cell's value, or None if it is not a number."""
    (text,) = with_points([cell.translate(_TYPESET).strip()], decimal)
    return float(text.translate(_GROUPING)) if _NUMBER.fullmatch(text) else None


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return number(cell, "point") is not None or number(cell, "comma") is not None


def decimal_mark(name: str, cells: Iterable[str]) -> Decimal:
    """The mark under which more of the cells are numbers."""
    lead, doubtful, settled = 0, None, False
    for cell in cells:
        point, comma = number(cell, "point"), number(cell, "comma")
        if (point is None) != (comma is None):
            lead, settled = lead + (1 if comma is None else -1), True
        elif point != comma and "," in cell:
            doubtful = doubtful or cell
    if doubtful and not settled:
        raise InputError(
            f"{name}: the comma in {doubtful!r} may be a decimal mark or may group thousands. "
            "Set decimal to comma or point."
        )
    return "point" if lead >= 0 else "comma"
