"""A user's text, one example a line."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.delimited import rows_of
from dirichlens.studies.text_options import TextOptions

_LARGEST_FILE = 64 * 2**20


@dataclass(frozen=True)
class Texts:
    """The examples that are not blank, and their labels if they have any."""

    texts: list[str]
    labels: list[str] | None
    notices: list[str]
    reading: TextOptions
    """The options that give these examples again, whatever the file is then called."""
    source_rows: list[int]
    """Each one's line, or its row of a table, from 0."""
    columns: list[str] = field(default_factory=list)
    """All of those of a table."""
    ids: list[str] | None = None
    attributes: dict[str, Array] = field(default_factory=dict)


def content_of(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(
                f"A file of text may have at most {_LARGEST_FILE // 2**20} MiB. Use fewer examples."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def lines_of(content: bytes) -> list[str]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError("The file is neither a zip of images nor UTF-8 text. Save text as UTF-8.") from error
    lines = re.split(r"\r\n?|\n", text)
    if number := next((number for number, line in enumerate(lines, 1) if "\0" in line), None):
        raise InputError(f"Line {number} holds a NUL byte. Save the file as UTF-8 text.")
    return lines


def one_a_line(lines: list[str], *, labelled: bool) -> Texts:
    """With `labelled`, each line is a label, a tab and the text."""
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    pairs = [_cells(line, number) if labelled else ["", line] for number, line in filled]
    labels, texts = [label for label, _ in pairs], [text for _, text in pairs]
    if len(texts) < 2:
        raise InputError(f"The file has {len(texts)} line(s) of text. Put each example on a line of its own.")
    if len(set(labels)) > len(set(texts)):
        raise InputError("There are more different labels than texts. Put the label first on each line.")
    notices = ["Each line that is not blank is one example, the first one included."]
    if not labelled and all("\t" in text for text in texts):
        notices.append("Every line holds a tab. If a label comes before it, set labelled.")
    reading, rows = TextOptions(labelled=labelled, text_format="lines"), [number - 1 for number, _ in filled]
    return Texts(texts, labels if labelled else None, notices, reading, rows)


def _cells(line: str, number: int) -> list[str]:
    cells = [cell.strip() for cell in next(rows_of([line], "tab")).cells]
    if len(cells) != 2:
        raise InputError(f"Line {number} is not a label, a tab and a text: {line[:60]!r}.")
    return cells
