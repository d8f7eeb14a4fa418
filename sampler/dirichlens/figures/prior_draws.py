"""Draws from the Dirichlet process, in the three forms that the priors page shows.

Each turns the seed's uniform numbers into a draw by a rule that is monotone in alpha. Under one seed the
picture therefore changes gradually as alpha does, and shows what alpha alone is responsible for.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from dirichlens.arrays import Floats


class Arrivals(NamedTuple):
    """The restaurant process, guest by guest. A table's id is the number of the guest who opened it."""

    tables: list[int]
    """Where each guest sits."""
    otherwise: list[int]
    """Where each guest would sit if no new table could be opened, and -1 for the first."""


class TableCounts(NamedTuple):
    """The prior's count of tables after each guest: its mean and its central 90%."""

    mean: Floats
    low: Floats
    high: Floats


def opening_chances(guests: int, alpha: float) -> Floats:
    return alpha / (np.arange(guests, dtype=np.float64) + alpha)


def arrivals(guests: int, alpha: float, seed: int) -> Arrivals:
    """Sitting beside an earlier guest chosen at random joins a table in proportion to its size."""
    opens, beside = np.random.default_rng(seed).random((guests, 2)).T
    seated = Arrivals([], [])
    for guest, opened in enumerate(opens < opening_chances(guests, alpha)):
        seated.otherwise.append(seated.tables[int(beside[guest] * guest)] if guest else -1)
        seated.tables.append(guest + 1 if opened else seated.otherwise[-1])
    return seated


def table_counts(guests: int, alpha: float) -> TableCounts:
    """Guests open tables independently, so the count's distribution follows exactly, one guest at a time."""
    chances = opening_chances(guests, alpha)
    at_most = np.ones(guests + 1)
    bounds = np.empty((guests, 2))
    for guest, chance in enumerate(chances):
        at_most = (1 - chance) * at_most + chance * np.r_[0, at_most[:-1]]
        bounds[guest] = np.searchsorted(at_most, [0.05, 0.95])
    return TableCounts(chances.cumsum(), bounds[:, 0], bounds[:, 1])


def stick_weights(alpha: float, seed: int, *, sticks: int, breaks: int) -> Floats:
    """Sticks x breaks. Each break takes a Beta(1, alpha) share of what is left."""
    kept = np.random.default_rng(seed).random((breaks, sticks)).T ** (1 / alpha)
    return -np.diff(kept.cumprod(axis=1), axis=1, prepend=1.0)


def dirichlet_weights(alpha: float, seed: int, *, draws: int) -> Floats:
    """Draws x 3, from Dirichlet(alpha / 3, alpha / 3, alpha / 3)."""
    gammas = special.gammaincinv(alpha / 3, np.random.default_rng(seed).random((draws, 3)))
    return np.asarray(gammas / gammas.sum(axis=1, keepdims=True))
