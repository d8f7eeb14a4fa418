"""The settings of the readers, shared by the library, the command line and uploads."""

import io
from typing import Literal

from pydantic import ConfigDict, Field, field_validator

from dirichlens.options import MAX_TOKEN_ROWS, Options, TokenRows

Pool = Literal["auto", "channels_first", "channels_last", "first_token", "last_token", "flatten", "tokens"]
# What `dirichlens_torch.extract` calls them.
_SAME_POOLS = {"mean": "channels_last", "first": "first_token", "last": "last_token"}

NONE = "none"
"""The setting for no labels, no ids or no attributes."""
LONGEST_ID, LONGEST_TEXT = 1000, 100_000


class ReadOptions(Options):
    """Each option overrides one of the readers' guesses."""

    # pandas numbers its columns, and torch its layers.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    labels: str | None = None
    """The column or array that holds the labels, or "none" for no labels."""
    ids: str | None = None
    """The column or array that identifies the rows and joins a labels file, or "none" to join by position."""
    attributes: tuple[str, ...] = ()
    """The columns or arrays that describe the rows, or "none". By default all that are not data."""
    layers: tuple[str, ...] = ()
    """The arrays to read, in this order. By default all of them."""
    ignore: tuple[str, ...] = ()
    """Columns to leave out: by name or, without a header, by position from 1."""
    view: Literal["examples", "neurons"] = "examples"
    """What a row of the result is. "neurons" swaps the file's rows and columns."""
    swap: bool | None = None
    """Whether to swap rows and columns, for a file whose rows are neurons."""
    pool: Pool = "auto"
    """How feature maps and token sequences become rows. With "tokens" each token or patch is one."""
    padding: Literal["auto", "right", "left", "none"] = "auto"
    """The side on which tokens are padded, where only their lengths are saved. With "none" all are real."""
    max_token_rows: TokenRows = MAX_TOKEN_ROWS
    """The most tokens or patches to keep as rows, drawn evenly from all of them."""
    skip_first_token: bool = False
    """Leave each example's first token out of the mean, or out of the rows."""
    lists: Literal["auto", "layers", "batches", "examples"] = "auto"
    """Whether several files or arrays are layers, batches to join, or one example each."""
    drop_bad_rows: bool = False
    """Drop rows that are ragged or hold an empty cell, text, NaN or infinity, instead of refusing them."""
    keep_zero_rows: bool = False
    """Take a run of rows of zeros as data, and not as a sign that the file was left unfinished."""
    header: bool | None = None
    """Whether a text table starts with column names."""
    index: bool | None = None
    """Whether a table's first column holds row numbers. With false, integers are kept as dimensions."""
    delimiter: Literal["comma", "semicolon", "tab", "pipe", "space"] | None = None
    """What separates the cells of a text table."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark of a text table."""
    skip_lines: int | None = Field(None, ge=0, le=10**9)
    """Lines above a text table's header or first row."""
    encoding: str = "utf-8-sig"
    """The encoding of text files."""

    @field_validator("attributes", "layers", "ignore", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return (names,) if isinstance(names, str | int) else names

    @field_validator("pool", mode="before")
    @classmethod
    def _one_name(cls, name: object) -> object:
        return _SAME_POOLS.get(str(name), name)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding") from None
        return name

    @property
    def swapped(self) -> bool:
        """Whether the file's columns become the rows."""
        return self.view == "neurons" if self.swap is None else self.swap


class ReadLimits(Options):
    """The most that one read accepts. Binary formats are checked from their headers."""

    max_unpacked_bytes: int = Field(8 * 2**30, ge=1)
    """Bytes that archives unpack to, and bytes of arrays in memory."""
    max_rows: int = Field(5_000_000, ge=1)
    """Rows of one array, as stored."""
    max_columns: int = Field(200_000, ge=1)
    """Columns of one array, after pooling."""
    max_arrays: int = Field(1000, ge=1)
    """Arrays in all, and files in an archive. Examples and batches of one layer count once."""
