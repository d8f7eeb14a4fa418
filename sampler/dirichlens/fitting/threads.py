"""Spreading chains over threads, where that pays."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from dirichlens.arrays import Floats
from dirichlens.blas import one_thread

# With fewer, kernels are so brief that threads mostly hand Python's lock back and forth.
_FEWEST_VALUES = 20_000

Mapper = Callable[..., Iterable[Any]]


@contextmanager
def mapping(values: Floats, threads: int) -> Iterator[Mapper]:
    """A `map` for the chains of this matrix."""
    with one_thread(), ThreadPoolExecutor(threads) as pool:
        yield pool.map if threads > 1 and values.size >= _FEWEST_VALUES else map
