"""Tables as CSV and Parquet."""

import codecs
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

_ROWS_AT_ONCE = 1000
# A spreadsheet runs a cell that starts with one of these, also after spaces, and in their full-width forms.
_FORMULA = re.compile("[\t\r\n]|\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]")


def csv_parts(frame: pd.DataFrame) -> Iterator[bytes]:
    """Text that a spreadsheet would run gets a leading apostrophe. Parquet keeps it as it is.

    It comes in parts, since CSV spells out a long text for each of its tokens.
    """
    words = chain(frame.columns, *(frame[name].unique() for name in _text_columns(frame)))
    yield _mark(all(str(word).isascii() for word in words))
    for start in range(0, len(frame) or 1, _ROWS_AT_ONCE):
        yield _csv_lines(frame.iloc[start : start + _ROWS_AT_ONCE], header=not start)


def to_csv(frame: pd.DataFrame) -> bytes:
    return b"".join(csv_parts(frame))


def to_parquet(frame: pd.DataFrame) -> bytes:
    # Beyond the usual limit of a dictionary's size, Parquet would spell out a text for each of its tokens.
    return frame.to_parquet(index=False, dictionary_pagesize_limit=2**30)


def write_csv(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """As `to_csv`, for a table that comes in one or more parts."""
    is_ascii = True
    with tempfile.TemporaryFile(dir=path.parent) as lines, path.open("wb") as file:
        for number, part in enumerate(parts):
            lines.write(content := _csv_lines(part, header=number == 0))
            is_ascii &= content.isascii()
        file.write(_mark(is_ascii))
        lines.seek(0)
        shutil.copyfileobj(lines, file)


def write_parquet(parts: Iterable[pd.DataFrame], path: Path) -> None:
    """For a table that comes in one or more parts, whose columns have the same types."""
    tables = (pa.Table.from_pandas(part, preserve_index=False, nthreads=1) for part in parts)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _text_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame.columns if not pd.api.types.is_numeric_dtype(frame[name])]


def _csv_lines(frame: pd.DataFrame, *, header: bool) -> bytes:
    safe = frame.copy()
    for name in _text_columns(frame):
        safe[name] = frame[name].astype(object).map(_as_text)
    return safe.rename(columns=_as_text).to_csv(index=False, header=header, lineterminator="\r\n").encode()


def _mark(is_ascii: bool) -> bytes:
    """Without a byte-order mark, Excel takes the file for one in the local code page."""
    return b"" if is_ascii else codecs.BOM_UTF8


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
