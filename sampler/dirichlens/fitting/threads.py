"""Spreading chains over threads, where that pays."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from dirichlens.arrays import Floats
from dirichlens.blas import one_thread
from dirichlens.mixture.sampler import Sampler

# With fewer, kernels are so brief that threads mostly hand Python's lock back and forth.
_FEWEST_VALUES = 20_000

Spread = Callable[[Sequence[Sampler], Callable[[int], None]], None]
"""Takes some chains, and what to do for each by its place among them."""


def in_turn(chains: Sequence[Sampler], work: Callable[[int], None]) -> None:
    for place in range(len(chains)):
        work(place)


@contextmanager
def spreading(values: Floats, threads: int) -> Iterator[Spread]:
    """For the chains of this matrix. Threads beyond one for each chain help with its sweeps."""

    def spread(chains: Sequence[Sampler], work: Callable[[int], None]) -> None:
        for chain in chains:
            chain.clustering.helpers = max(threads // len(chains) - 1, 0)
        list(pool.map(work, range(len(chains))))

    with one_thread(), ThreadPoolExecutor(threads) as pool:
        yield spread if threads > 1 and values.size >= _FEWEST_VALUES else in_turn
