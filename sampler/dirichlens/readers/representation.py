"""What a file or a network gives: one matrix, with optional labels."""

from dataclasses import dataclass, field
from typing import Literal

from dirichlens.arrays import Array

View = Literal["examples", "neurons"]


@dataclass(frozen=True, eq=False)
class Representation:
    """One layer's activations, ready to analyse."""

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
    """A string for each row that identifies it, such as a word or a file's name."""
    texts: Array | None = field(default=None, repr=False)
    """The text that each row stands for."""
