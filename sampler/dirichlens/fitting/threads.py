"""Spreading chains over threads, where that pays."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from dirichlens.arrays import Floats
from dirichlens.blas import one_thread
from dirichlens.mixture.sampler import Sampler

# With fewer, kernels are so brief that threads mostly hand Python's lock back and forth.
_FEWEST_VALUES = 20_000

Mapper = Callable[..., Iterable[Any]]
Spread = Callable[[Sequence[Sampler], Callable[[int], None]], None]
"""Takes some chains, and what to do for each by its place among them."""


def in_turn(chains: Sequence[Sampler], work: Callable[[int], None]) -> None:
    for place in range(len(chains)):
        work(place)


@contextmanager
def mapping(values: Floats, threads: int) -> Iterator[Mapper]:
    """A `map` for the chains of this matrix."""
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        yield pool.map if threads > 1 and values.size >= _FEWEST_VALUES else map


@contextmanager
def spreading(values: Floats, threads: int) -> Iterator[Spread]:
    """For a mixture's chains. Threads beyond one for each chain help with its sweeps."""

    def spread(chains: Sequence[Sampler], work: Callable[[int], None]) -> None:
        for chain in chains:
            chain.clustering.helpers = max(threads // len(chains) - 1, 0)
        list(mapper(work, range(len(chains))))

    with mapping(values, threads) as mapper:
        yield spread
