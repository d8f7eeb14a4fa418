"""One sweep on several threads. Helpers screen the coming rows, while one thread makes every draw in turn.

Screening only bounds weights, so the draws are those of a single thread.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from dirichlens.arrays import Indices
from dirichlens.mixture.kernels.shortcuts import screen_ahead
from dirichlens.mixture.kernels.state import BLOCK, LANE, Ahead, Components, Data, Scratch, Visit, new_scratch

# A longer round loses less to handing work over, and more to components that change before their turn.
ROUND = 768
_MOST_HELPERS = 3
_ONE_HELPERS_SHARE = 0.68


def rounds(
    data: Data, present: Callable[[], tuple[Components, Indices]], visit: Visit, helpers: int
) -> Iterator[Ahead]:
    """Yield each round's rows once they are screened, and start on the next round's.

    The caller sweeps a round before it asks for the next. With one helper, it screens the last rows itself.
    `present` gives the components' storage, which may have grown, and those in use.
    """
    helpers, rows = min(helpers, _MOST_HELPERS), len(visit.rows)
    share = _ONE_HELPERS_SHARE if helpers == 1 else 1
    scratches: list[Scratch] = []

    def hand_out(first: int) -> tuple[Ahead, list[Future[None]]]:
        stop, (components, occupied) = min(first + ROUND, rows), present()
        blocks, capacity = int(share * (stop - first)) // BLOCK if first else 0, len(components.scalars)
        if not scratches or len(scratches[0].shortlist) < capacity:
            scratches[:] = [new_scratch(data, capacity) for _ in range(helpers)]
        ahead = Ahead(
            first,
            stop,
            components.scalars["version"].copy(),
            np.empty((blocks, capacity), np.int64),
            np.empty((blocks, capacity, BLOCK), np.float32),
            np.empty((blocks, BLOCK), LANE),
        )
        among = visit._replace(choices=occupied)
        parts = pairwise(blocks * helper // helpers for helper in range(helpers + 1))
        return ahead, [
            pool.submit(
                screen_ahead,
                data,
                components._replace(scalars=components.scalars.copy()),
                scratch,
                among,
                ahead,
                *part,
            )
            for scratch, part in zip(scratches, parts, strict=True)
        ]

    with ThreadPoolExecutor(helpers) as pool:
        coming = hand_out(0)
        for first in range(0, rows, ROUND):
            ahead, tasks = coming
            for task in tasks:
                task.result()
            if first + ROUND < rows:
                coming = hand_out(first + ROUND)
            yield ahead
