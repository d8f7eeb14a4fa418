"""Random numbers follow from (seed, chain, sweep, purpose), so resuming needs no generator state."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """Separate streams, so that measuring a chain never changes its draws."""

    START = 0
    SWEEP = 1
    LIVE_MEASURE = 2
    FINAL_MEASURE = 3
    FOLDS = 4


def generator(seed: int, chain: int, sweep: int, purpose: Purpose) -> np.random.Generator:
    """The stream for one use."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(chain, sweep, int(purpose))))
