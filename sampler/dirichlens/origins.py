"""Who each row is, whatever was dropped, sampled or pooled on its way to an analysis."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dirichlens.arrays import Array, pack, unpack
from dirichlens.attributes import LABEL, checked_attributes, coded, is_numeric
from dirichlens.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FIELDS = {"source_row": "source_rows", "position": "position", "id": "ids", "text": "texts"}
"""For each column of a table."""
_OWN_COLUMNS = {*_FIELDS, "token", "token_start", "row", LABEL}
_MARK = "attribute:"
"""In a table, it comes before an attribute's name that another column has."""
_KIND, _VERSION = "record of rows", 2
_WORDS = ("ids", "texts")
_SHAPES = {"spans": (2,), "boxes": (4,)}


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
    attributes: Mapping[str, Array] = field(default_factory=dict)
    """Named columns that describe the rows. See `attributes.py`."""

    def __len__(self) -> int:
        return len(self.source_rows)

    @classmethod
    def checked(cls, rows: int, attributes: Any = None, **given: Any) -> Self:
        """From arrays or lists that a user or a file gave."""
        arrays = {}
        for name, values in given.items():
            if values is None:
                continue
            array = arrays[name] = np.asarray(values, object if name in _WORDS else None)
            if array.shape != (rows, *_SHAPES.get(name, ())):
                raise InputError(f"There are {rows} rows, but {name} has shape {array.shape}.")
            if name in _WORDS:
                codes, distinct = coded(map(str, array))
                arrays[name] = np.array(distinct, object)[codes]
            elif array.dtype.kind not in ("f" if name == "boxes" else "iu") or (array < 0).any():
                raise InputError(f"{name} must hold whole numbers from 0.")
        return cls(
            **{"source_rows": np.arange(rows)} | arrays, attributes=checked_attributes(attributes, rows)
        )

    @property
    def _known(self) -> dict[str, Array]:
        names = (each.name for each in fields(self) if each.name != "attributes")
        return {name: found for name in names if (found := getattr(self, name)) is not None}

    def unless_plain(self) -> Self | None:
        """None if it says only that the rows are in their first order."""
        return None if self.anonymous and not self.attributes else self

    @property
    def anonymous(self) -> bool:
        """Whether nothing but their order says who the rows are."""
        return len(self._known) == 1 and np.array_equal(self.source_rows, np.arange(len(self)))

    def take(self, rows: Array) -> Self:
        known, attributes = (
            {name: values[rows] for name, values in some.items()} for some in (self._known, self.attributes)
        )
        return type(self)(**known, attributes=attributes)

    def with_attributes(self, given: Any) -> Self:
        """These replace any of the same name."""
        attributes = {**self.attributes, **checked_attributes(given, len(self))}
        return type(self)(**self._known, attributes=checked_attributes(attributes, len(self)))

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

    def columns(self, beside: Collection[str] = ()) -> dict[str, Any]:
        """For a table with a line for each row, which has the columns `beside` already.

        The texts of tokens are categories, so each is held once.
        """
        import pandas as pd

        every = {name: getattr(self, own) for name, own in _FIELDS.items()}
        if self.texts is not None and self.position is not None:
            codes, distinct = coded(self.texts)
            every["text"] = pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object))
        every |= {"token": self.tokens, "token_start": None if self.spans is None else self.spans[:, 0]}
        for name, column in self.attributes.items():
            clashes = name in _OWN_COLUMNS or name in beside or name.startswith(_MARK)
            every[_MARK * clashes + name] = column
        return {name: values for name, values in every.items() if values is not None}

    @classmethod
    def from_table(cls, table: "pd.DataFrame") -> Self:
        """From those of `columns` that it has. Any other column is an attribute."""
        known = {}
        for name, own in _FIELDS.items():
            if name in table:
                codes, distinct = table[name].factorize(use_na_sentinel=False)
                known[own] = np.asarray(distinct)[codes]
        if "token" in table and "token_start" in table:
            starts = cls.checked(len(table), source_rows=table["token_start"]).source_rows
            known["spans"] = np.c_[starts, starts + table["token"].astype(str).str.len().to_numpy()]
        others = {str(name).removeprefix(_MARK): table[name] for name in table if name not in _OWN_COLUMNS}
        return cls.checked(len(table), others, **known)

    def to_bytes(self) -> bytes:
        """Each text is stored once, however many tokens it has."""
        arrays, words = self._known, {}
        for name in set(_WORDS) & arrays.keys():
            arrays[name], words[name] = coded(arrays[name])
        described: list[tuple[str, list[str] | None]] = []
        for place, (name, column) in enumerate(self.attributes.items()):
            arrays[f"attribute{place}"], categories = (column, None) if is_numeric(column) else coded(column)
            described.append((name, categories))
        header = dict(sorted(words.items())) | {"attributes": described}
        return pack(_KIND, _VERSION, header, arrays, compress=True)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        words, arrays = unpack(_KIND, _VERSION, data)
        try:
            arrays |= {name: np.array(words[name], object)[arrays[name]] for name in _WORDS if name in arrays}
            attributes = {}
            for place, (name, categories) in enumerate(words["attributes"]):
                column = arrays.pop(f"attribute{place}")
                attributes[name] = column if categories is None else np.array(categories, object)[column]
            return cls.checked(len(arrays["source_rows"]), attributes, **arrays)
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"The stored {_KIND} is damaged.") from error


def attribute_names(origins: Origins | None) -> list[str]:
    return list(attributes_of(origins and origins.take(np.arange(0))))


def attributes_of(origins: Origins | None, labels: Array | None = None) -> dict[str, Array]:
    """All that clusters may follow: the labels, the attributes, and what tokens' origins say of them."""
    found: dict[str, Array] = {}
    if labels is not None:
        found[LABEL] = np.asarray(labels).astype(str)
    if origins is not None:
        found |= {} if origins.position is None else {"position": origins.position}
        found |= {} if (tokens := origins.tokens) is None else {"token": np.array(tokens, object)}
        found |= {name: it for name, it in origins.attributes.items() if name != LABEL or labels is None}
    return found
