"""What a file or a network gives: one matrix, and what is known of its rows."""

from dataclasses import dataclass, field
from typing import Any, Literal, cast

import numpy as np

from dirichlens.arrays import Array
from dirichlens.attributes import LABEL, checked_attributes
from dirichlens.column_names import names_of
from dirichlens.errors import InputError
from dirichlens.origins import Origins
from dirichlens.preparation.checks import as_matrix
from dirichlens.steps import GivenInput
from dirichlens.token_array import token_origins

View = Literal["examples", "neurons"]


@dataclass(frozen=True, eq=False)
class Representation:
    """One layer's activations, ready to analyse. `dirichlens.fit` takes it in place of an array."""

    name: str
    values: Array = field(repr=False)
    """Rows x columns, finite, float32 or float64."""
    labels: Array | None = field(default=None, repr=False)
    """One integer or string for each row."""
    notices: tuple[str, ...] = ()
    """Every guess that was made in reading it."""
    view: View = "examples"
    """What a row is."""
    column_names: tuple[str, ...] | None = field(default=None, repr=False)
    ids: Array | None = field(default=None, repr=False)
    """A string for each row that identifies its example, such as a word or a file's name."""
    texts: Array | None = field(default=None, repr=False)
    """The text that each row stands for, or is a token of."""
    source_rows: Array = field(default=cast(Array, None), repr=False)
    """Where each row's example stands in its file, from 0. By default where the row stands."""
    position: Array | None = field(default=None, repr=False)
    """Where rows are tokens or patches, each one's place in its example, from 0."""
    spans: Array | None = field(default=None, repr=False)
    """Rows x 2: where each token starts and stops in its text."""
    attributes: dict[str, Array] = field(default_factory=dict, repr=False, kw_only=True)
    """Named columns that describe the rows, of numbers or of strings."""
    _source_count: int = field(default=0, repr=False, kw_only=True)
    """The examples that its file had."""

    def __post_init__(self) -> None:
        if self.source_rows is None and self.position is None and (tokens := token_origins(self.values)):
            object.__setattr__(self, "source_rows", tokens.source_rows)
            object.__setattr__(self, "position", tokens.position)
            given = checked_attributes(self.attributes, len(tokens))
            object.__setattr__(self, "attributes", {**tokens.attributes, **given})
        if self.source_rows is None:
            object.__setattr__(self, "source_rows", np.arange(np.shape(self.values)[0]))
        object.__setattr__(self, "attributes", checked_attributes(self.attributes, np.shape(self.values)[0]))


def origins_of(layer: Representation) -> Origins | None:
    known = {name: getattr(layer, name) for name in ("source_rows", "ids", "texts", "position", "spans")}
    return Origins.checked(np.shape(layer.values)[0], layer.attributes, **known).unless_plain()


def as_input(X: Any, labels: Any, attributes: Any = None) -> GivenInput:
    """A representation brings its labels, unless others are given, and who its rows are. So do tokens."""
    if attributes is not None:
        given = as_input(X, labels)
        origins = (given.origins or Origins(np.arange(len(as_matrix(given.values))))).with_attributes(
            attributes
        )
        if given.labels is not None and LABEL in origins.attributes:
            raise InputError(f"The labels go by the name {LABEL!r}, so give that attribute another name.")
        return given._replace(origins=origins)
    if isinstance(X, GivenInput):
        return X
    if isinstance(X, Representation):
        labels = X.labels if labels is None else labels
        return GivenInput(X.name, X.values, labels, X.view, origins_of(X), X.column_names)
    return GivenInput("the array", X, labels, origins=token_origins(X), column_names=names_of(X))
