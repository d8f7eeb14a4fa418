"""Tables as CSV and Parquet."""

import re

import pandas as pd

# A spreadsheet runs a cell that starts with one of these, also after spaces, and in their full-width forms.
_FORMULA = re.compile("[\t\r\n]|\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]")


def to_csv(frame: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run gets a leading apostrophe. Parquet keeps it as it is."""
    texts = [name for name, kind in frame.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
    safe = frame.copy()
    for name in texts:
        safe[name] = frame[name].astype(object).map(_as_text)
    text = safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")
    # Without a byte-order mark, Excel takes the file for one in the local code page.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def to_parquet(frame: pd.DataFrame) -> bytes:
    return frame.to_parquet(index=False)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
