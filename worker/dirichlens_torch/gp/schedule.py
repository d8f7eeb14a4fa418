"""Which rows each step works on, and how boldly.

All of it follows from the step's number, so an extended run equals one that was longer from the outset.
"""

from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array
from dirichlens.gp.options import BoundOptions
from dirichlens.gp.verdict import SEARCH_STEPS

_LEAST_SAMPLE = 512
# Rows that join after the search settle for this many passes, or their misfit would be taken for noise.
_SETTLING_PASSES = 3


class Turn(NamedTuple):
    """One step's share of the work."""

    step: int
    rows: Array
    population: int
    """The number of rows that this minibatch stands for."""
    pace: float
    """The share of the full learning rates. At 0 only the latents move."""


class Schedule:
    """A search at full pace on a sample of the rows, then passes over all of them at a falling pace.

    A latent needs a hundred visits to find its place while the kernels are still changing, and only a few
    after that. Searching on a sample therefore lets large data converge in about as many steps as small data.
    """

    def __init__(self, rows: int, options: BoundOptions) -> None:
        self._rows, self._options = rows, options
        order = np.random.default_rng(options.seed).permutation(rows)
        self.sample, self.others = np.split(order, [max(2 * options.batch, _LEAST_SAMPLE)])
        self.batches = -(-rows // options.batch)
        """The steps in one pass over all rows."""
        self._pass, self._order = -1, order

    def turn(self, step: int) -> Turn:
        """Every row comes once in a pass. All restarts get the same turns, so their bounds compare."""
        searching = step < SEARCH_STEPS
        population = len(self.sample) if searching else self._rows
        batches = -(-population // self._options.batch)
        batch = (step if searching else step - SEARCH_STEPS) % batches
        if self._pass != step - batch:
            self._pass = step - batch
            random = np.random.default_rng([self._options.seed, self._pass, population])
            self._order = random.permutation(self.sample if searching else self._rows)
        pace = max(0.1, (SEARCH_STEPS / max(step, SEARCH_STEPS)) ** 4)
        if len(self.others) and 0 <= step - SEARCH_STEPS < _SETTLING_PASSES * batches:
            pace = 0
        return Turn(step, np.sort(self._order[batch::batches]), population, pace)
