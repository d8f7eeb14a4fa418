"""The neuron view: the units of many copies of a network, as rows of one matrix."""

from collections.abc import Callable, Mapping

import numpy as np

from dirichlens.arrays import Array


def pool_units(copies: Mapping[int, Callable[[], Array]]) -> tuple[Array, Array]:
    """One row for each unit of each copy, and that copy's name.

    Each callable loads one copy's examples x units. They are called one at a time, so that pooling needs
    hardly more memory than its result.
    """
    examples, units = next(iter(copies.values()))().shape
    rows = np.empty((len(copies) * units, examples), np.float32)
    for index, load in enumerate(copies.values()):
        rows[index * units : (index + 1) * units] = load().T
    return rows, np.repeat([f"copy {copy}" for copy in copies], units)
