"""How a study's text is read, shared by the library, the command line and uploads."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import ConfigDict

from dirichlens.options import Options

TextFormat = Literal["lines", "csv", "tsv", "jsonl", "parquet"]


class TextOptions(Options):
    """Each option overrides a guess."""

    # Without a header, a column's name is its position.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    labelled: bool = False
    """Each line of text starts with its label and a tab."""
    text_column: str | None = None
    """A table's column of texts: by name or, without a header, by position from 1."""
    label_column: str | None = None
    """A table's column of labels, or "none" for no labels."""
    header: bool | None = None
    """Whether CSV or TSV starts with the names of its columns."""
    text_format: TextFormat | None = None
    """By default it is judged from the file's name and content."""

    @classmethod
    def stored_in(cls, fields: Mapping[str, Any]) -> Self:
        """From a job's options or a data set's details."""
        return cls.checked(**{name: fields[name] for name in cls.model_fields if name in fields})
