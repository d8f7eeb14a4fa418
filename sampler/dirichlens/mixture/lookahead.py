"""One sweep on several threads. Helpers screen the coming rows, while one thread makes every draw in turn.

Screening only bounds weights, so the draws are those of a single thread.
"""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from dirichlens.mixture.kernels.shortcuts import screen_ahead
from dirichlens.mixture.kernels.state import BLOCK, LANE, Ahead, Scratch, Visit, new_scratch

if TYPE_CHECKING:
    from dirichlens.mixture.clustering import Clustering

# A longer round loses less to handing work over, and more to components that change before their turn.
ROUND = 768
_MOST_HELPERS = 3
_ONE_HELPERS_SHARE = 0.68


def rounds(clustering: "Clustering", visit: Visit, helpers: int) -> Iterator[Ahead]:
    """Yield each round's rows once they are screened, and start on the next round's.

    The caller sweeps a round before it asks for the next. With one helper, it screens the last rows itself.
    """
    helpers, rows = min(helpers, _MOST_HELPERS), len(visit.rows)
    share = _ONE_HELPERS_SHARE if helpers == 1 else 1
    scratches: list[Scratch] = []

    def hand_out(first: int) -> tuple[Ahead, list[Future[None]]]:
        stop, components = min(first + ROUND, rows), clustering.components
        blocks, capacity = int(share * (stop - first)) // BLOCK if first else 0, len(components.scalars)
        if not scratches or len(scratches[0].shortlist) < capacity:
            scratches[:] = [new_scratch(clustering.data, capacity) for _ in range(helpers)]
        ahead = Ahead(
            first,
            stop,
            components.scalars["version"].copy(),
            np.empty((blocks, capacity), np.int64),
            np.empty((blocks, capacity, BLOCK), np.float32),
            np.empty((blocks, BLOCK), LANE),
        )
        present = visit._replace(choices=clustering.occupied)
        parts = pairwise(blocks * helper // helpers for helper in range(helpers + 1))
        return ahead, [
            pool.submit(
                screen_ahead,
                clustering.data,
                components._replace(scalars=components.scalars.copy()),
                scratch,
                present,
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
