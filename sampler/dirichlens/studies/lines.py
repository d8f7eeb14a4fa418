"""A user's text, one example a line."""

import re
from dataclasses import dataclass
from pathlib import Path

from dirichlens.errors import InputError

_LARGEST_FILE = 64 * 2**20
# Spreadsheets and pandas quote a cell and double the quotes in it. Any other quote is part of the text.
_QUOTED = r'"(?:[^"]|"")*"'
_LABELLED = re.compile(rf"({_QUOTED}|[^\t]+)\t({_QUOTED}|[^\t]+)")


@dataclass(frozen=True)
class Lines:
    """The lines that are not blank, and their labels if they have any."""

    texts: list[str]
    labels: list[str] | None


def read_lines(path: Path, *, labelled: bool = False) -> Lines:
    """Read UTF-8 text. With `labelled`, each line is a label, a tab and the text."""
    texts, labels = [], []
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(
                f"A file of text may have at most {_LARGEST_FILE // 2**20} MiB. Use fewer lines."
            )
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                if "\0" in line:
                    raise InputError(f"Line {number} holds a NUL byte. Save the file as UTF-8 text.")
                if not line.strip():
                    continue
                label, text = _cells(line, number) if labelled else ("", line.strip())
                texts.append(text)
                labels.append(label)
    except UnicodeDecodeError as error:
        raise InputError("The file is neither a zip of images nor UTF-8 text. Save text as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if len(texts) < 2:
        raise InputError(f"The file has {len(texts)} line(s) of text. Put each example on a line of its own.")
    if len(set(labels)) > len(set(texts)):
        raise InputError("There are more different labels than texts. Put the label first on each line.")
    return Lines(texts, labels if labelled else None)


def _cells(line: str, number: int) -> list[str]:
    if (match := _LABELLED.fullmatch(line.strip())) is None:
        raise InputError(f"Line {number} is not a label, a tab and a text: {line.strip()[:60]!r}.")
    cells = [cell.strip() for cell in match.groups()]
    return [cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell for cell in cells]
