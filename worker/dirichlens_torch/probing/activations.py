"""What a model's layers gave, and who the rows are."""

from collections.abc import Sequence

import numpy as np

from dirichlens.arrays import Array
from dirichlens.attributes import LENGTH

PER_ROW = ("labels", "example", "position", "_spans", "_boxes", "_length", "_brightness", "_token")


class Activations(dict[str, Array]):
    """A rows x units array for each layer, in the order that the layers ran. All have the same rows."""

    labels: Array | None = None
    """The batches' labels, row for row, if they had any."""
    example: Array = np.empty(0, np.int64)
    """Each row's example, counted from 0 through all batches."""
    position: Array | None = None
    """Where rows are tokens or patches, each one's place among its example's, from 0."""
    _spans: Array | None = None
    _boxes: Array | None = None
    _length: Array | None = None
    _brightness: Array | None = None
    _token: Array | None = None

    @property
    def attributes(self) -> dict[str, Array]:
        """Those of the rows' length, brightness and token that are known, and that vary."""
        known = {LENGTH: self._length, "brightness": self._brightness}
        known["token"] = None if self._token is None or self._spans is not None else self._token.astype(str)
        return {name: it for name, it in known.items() if it is not None and (it != it[:1]).any()}


def about(rows: Activations) -> dict[str, Array]:
    """What is known of each row."""
    return {name: found for name in PER_ROW if (found := getattr(rows, name)) is not None}


def made_of(layers: dict[str, Array], known: dict[str, Array]) -> Activations:
    rows = Activations(layers)
    vars(rows).update(known)
    return rows


def take(rows: Activations, kept: Array) -> Activations:
    layers, known = ({name: values[kept] for name, values in each.items()} for each in (rows, about(rows)))
    return made_of(layers, known)


def join(parts: Sequence[Activations]) -> Activations:
    """Stack consecutive rows, in the layers that all parts have. The parts lose them, to spare memory."""
    layers = [name for name in parts[0] if all(name in part for part in parts)]
    shared = (name for name in PER_ROW if all(getattr(part, name) is not None for part in parts))
    known = {name: np.concatenate([getattr(part, name) for part in parts]) for name in shared}
    return made_of({name: np.concatenate([part.pop(name) for part in parts]) for name in layers}, known)
