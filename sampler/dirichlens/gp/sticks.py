"""Variational inference for a truncated stick-breaking Dirichlet process (Blei and Jordan 2006)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats


class Seating(NamedTuple):
    """Where the units sit."""

    shares: Floats
    """Tables x units: the probability that a unit sits at a table."""
    bound: float
    """The lower bound on the log evidence that these shares give."""


def seating_terms(shares: Floats, alpha: float) -> float:
    """E log p(seating) + its entropy, with the sticks at their optimum and the largest table first."""
    sizes = np.sort(shares.sum(axis=1))[::-1]
    later = np.maximum(sizes.sum() - sizes.cumsum(), 0)
    return float(
        (special.betaln(1 + sizes, alpha + later) + np.log(alpha)).sum() + special.entr(shares).sum()
    )


def seat(evidence: Floats, sizes: Floats, alpha: float) -> Seating:
    """One round of coordinate ascent: the sticks given the tables' `sizes`, then the units given the sticks.

    `evidence` is tables x units, and holds each unit's log likelihood at each table.
    """
    order = np.argsort(-sizes, kind="stable")
    taken, left = 1 + sizes[order], alpha + sizes.sum() - sizes[order].cumsum()
    passed = special.digamma(left) - special.digamma(taken + left)
    log_weights = np.empty(len(sizes))
    log_weights[order] = special.digamma(taken) - special.digamma(taken + left) + passed.cumsum() - passed
    shares = special.softmax(evidence + log_weights[:, None], axis=0)
    return Seating(shares, float((shares * evidence).sum()) + seating_terms(shares, alpha))


def close_one(evidence: Floats, seating: Seating, alpha: float, prices: Floats) -> tuple[Array, Seating]:
    """Close the table whose units are better off at the others, if there is one.

    Coordinate ascent never empties one of two similar tables by itself. Closing a table saves its entry in
    `prices`. Returns the indices of the tables that stay, and the seating at them.
    """
    tables, sizes = np.arange(len(evidence)), seating.shares.sum(axis=1)
    best, gain = (tables, seating), 0.0
    for table in tables if len(tables) > 1 else ():
        others = np.delete(tables, table)
        moved = seat(evidence[others], sizes[others], alpha)
        if moved.bound + prices[table] - seating.bound > gain:
            best, gain = (others, moved), moved.bound + prices[table] - seating.bound
    return best
