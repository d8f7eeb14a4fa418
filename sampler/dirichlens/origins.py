"""Who each row is, whatever was dropped, sampled or pooled on its way to an analysis."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dirichlens.arrays import Array, pack, unpack
from dirichlens.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FIELDS = {"source_row": "source_rows", "position": "position", "id": "ids", "text": "texts"}
"""For each column of a table."""
_KIND, _VERSION = "record of rows", 1
_WORDS = ("ids", "texts")
_SHAPES = {"spans": (2,), "boxes": (4,)}


def _coded(words: Iterable[str]) -> tuple[Array, list[str]]:
    """Each word's place among the distinct ones, and those."""
    places: dict[str, int] = {}
    return np.fromiter((places.setdefault(word, len(places)) for word in words), np.int64), list(places)


@dataclass(frozen=True, eq=False)
class Origins:
    """Every array has one entry for each row. The rows of one example's tokens share the first three.

    Their entries of `texts` are one Python string, so a long text costs no more for having many tokens.
    """

    source_rows: Array
    """The example's place in its file or data set, from 0."""
    ids: Array | None = None
    texts: Array | None = None
    position: Array | None = None
    """A token's or a patch's place in its example, from 0."""
    spans: Array | None = None
    """Where a token starts and stops in its text."""
    boxes: Array | None = None
    """A patch's left, top, right and bottom, as shares of its picture. NaN where that is unknown."""

    def __len__(self) -> int:
        return len(self.source_rows)

    @classmethod
    def checked(cls, rows: int, **given: Any) -> Self:
        """From arrays or lists that a user or a file gave."""
        arrays = {}
        for name, values in given.items():
            if values is None:
                continue
            array = arrays[name] = np.asarray(values, object if name in _WORDS else None)
            if array.shape != (rows, *_SHAPES.get(name, ())):
                raise InputError(f"There are {rows} rows, but {name} has shape {array.shape}.")
            if name in _WORDS:
                codes, distinct = _coded(map(str, array))
                arrays[name] = np.array(distinct, object)[codes]
            elif array.dtype.kind not in ("f" if name == "boxes" else "iu") or (array < 0).any():
                raise InputError(f"{name} must hold whole numbers from 0.")
        return cls(**{"source_rows": np.arange(rows)} | arrays)

    @property
    def _known(self) -> dict[str, Array]:
        return {each.name: found for each in fields(self) if (found := getattr(self, each.name)) is not None}

    def unless_plain(self) -> Self | None:
        """None if it says only that the rows are in their first order."""
        plain = len(self._known) == 1 and np.array_equal(self.source_rows, np.arange(len(self)))
        return None if plain else self

    def take(self, rows: Array) -> Self:
        return type(self)(**{name: values[rows] for name, values in self._known.items()})

    @property
    def groups(self) -> Array | None:
        """What marks the tokens of one example, which must share a fold."""
        return None if self.position is None else self.source_rows

    @property
    def examples(self) -> Array:
        """Each row's example, counting only those that have rows."""
        return np.arange(len(self)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @property
    def tokens(self) -> list[str] | None:
        """As the text spells them. One that the tokenizer added, such as [CLS], is empty."""
        if self.texts is None or self.spans is None:
            return None
        return [text[start:stop] for text, (start, stop) in zip(self.texts, self.spans.tolist(), strict=True)]

    def columns(self) -> dict[str, Any]:
        """For a table with a line for each row. The texts of tokens are categories, so each is held once."""
        import pandas as pd

        every = {name: getattr(self, field) for name, field in _FIELDS.items()}
        if self.texts is not None and self.position is not None:
            codes, distinct = _coded(self.texts)
            every["text"] = pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))
        every |= {"token": self.tokens, "token_start": None if self.spans is None else self.spans[:, 0]}
        return {name: values for name, values in every.items() if values is not None}

    @classmethod
    def from_table(cls, table: "pd.DataFrame") -> Self:
        """From those of `columns` that it has."""
        known = {}
        for name, field in _FIELDS.items():
            if name in table:
                codes, distinct = table[name].factorize(use_na_sentinel=False)
                known[field] = np.asarray(distinct)[codes]
        if "token" in table and "token_start" in table:
            starts = cls.checked(len(table), source_rows=table["token_start"]).source_rows
            known["spans"] = np.c_[starts, starts + table["token"].astype(str).str.len().to_numpy()]
        return cls.checked(len(table), **known)

    def to_bytes(self) -> bytes:
        """Each text is stored once, however many tokens it has."""
        arrays, words = self._known, {}
        for name in set(_WORDS) & arrays.keys():
            arrays[name], words[name] = _coded(arrays[name])
        return pack(_KIND, _VERSION, dict(sorted(words.items())), arrays, compress=True)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        words, arrays = unpack(_KIND, _VERSION, data)
        try:
            arrays |= {name: np.array(words[name], object)[arrays[name]] for name in _WORDS if name in arrays}
            return cls.checked(len(arrays["source_rows"]), **arrays)
        except (IndexError, KeyError, TypeError) as error:
            raise InputError(f"The stored {_KIND} is damaged.") from error
