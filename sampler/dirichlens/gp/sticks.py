"""Variational inference for a truncated stick-breaking Dirichlet process (Blei and Jordan 2006)."""

from typing import NamedTuple

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats


class Allocation(NamedTuple):
    """Which component each unit is in."""

    shares: Floats
    """Components x units: the probability that a unit is in a component."""
    bound: float
    """The lower bound on the log evidence that these shares give."""


def allocation_terms(shares: Floats, alpha: float) -> float:
    """E log p(allocation) + its entropy, with the sticks at their optimum and the largest component first."""
    sizes = np.sort(shares.sum(axis=1))[::-1]
    later = np.maximum(sizes.sum() - sizes.cumsum(), 0)
    return float(
        (special.betaln(1 + sizes, alpha + later) + np.log(alpha)).sum() + special.entr(shares).sum()
    )


def allocate(evidence: Floats, sizes: Floats, alpha: float) -> Allocation:
    """One round of coordinate ascent: the sticks given the components' `sizes`, then the units.

    `evidence` is components x units, and holds each unit's log likelihood in each component.
    """
    order = np.argsort(-sizes, kind="stable")
    taken, left = 1 + sizes[order], alpha + sizes.sum() - sizes[order].cumsum()
    passed = special.digamma(left) - special.digamma(taken + left)
    log_weights = np.empty(len(sizes))
    log_weights[order] = special.digamma(taken) - special.digamma(taken + left) + passed.cumsum() - passed
    shares = special.softmax(evidence + log_weights[:, None], axis=0)
    return Allocation(shares, float((shares * evidence).sum()) + allocation_terms(shares, alpha))


def close_one(
    evidence: Floats, allocation: Allocation, alpha: float, prices: Floats
) -> tuple[Array, Allocation]:
    """Close the component whose units are better off in the others, if there is one.

    Coordinate ascent never empties one of two similar components by itself. Closing one saves its
    entry in `prices`. Returns the indices of the components that stay, and the allocation to them.
    """
    components, sizes = np.arange(len(evidence)), allocation.shares.sum(axis=1)
    best, gain = (components, allocation), 0.0
    for component in components if len(components) > 1 else ():
        others = np.delete(components, component)
        moved = allocate(evidence[others], sizes[others], alpha)
        if moved.bound + prices[component] - allocation.bound > gain:
            best, gain = (others, moved), moved.bound + prices[component] - allocation.bound
    return best
