"""The warm-up search."""

import numpy as np

from dirichlens.mixture.seating import Seating


def search(seating: Seating, alpha: float, rng: np.random.Generator, sweep: int, sweeps: int) -> int:
    """One warm-up sweep. Return how many rows moved."""
    moved = seating.gibbs(alpha, rng)
    seating.split_merge(alpha, rng, 5)
    return moved
