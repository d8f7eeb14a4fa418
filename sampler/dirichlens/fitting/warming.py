"""Load the kernels, or compile them if this is the first time, before a user is waiting for them.

Two processes share that work if one goes backward: ``python -m dirichlens.fitting.warming [backward]``.
"""

import os
import sys
from collections.abc import Callable

import numpy as np

from dirichlens.measures.entropy import entropies, scores
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.search.moves import open_small
from dirichlens.mixture.search.trials import Trials, choices_without
from dirichlens.mixture.starts import compact_groups
from dirichlens.options import Prior


def load_kernels(*, backward: bool = False) -> None:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 2))
    model = Model(values, BaseMeasure.of(values, Prior(), diagonal=False))

    def two() -> Clustering:
        return Clustering(model, np.arange(len(values)) % 2)

    def rivals(clustering: Clustering) -> object:
        return choices_without(clustering, int(clustering.occupied[0]))

    # The first score needs all but the last two, so each process leaves one of those to the end.
    uses: list[Callable[[], object]] = [
        lambda: two().gibbs(1.0, rng),
        lambda: compact_groups(model, 2, rng),
        lambda: two().log_joint(1.0),
        lambda: rivals(two()),
        lambda: open_small(Trials(two(), 0.0, 0.0, rng)),
        lambda: scores(two(), 1.0, "smoothed", values, np.arange(2)),
    ]
    later: list[Callable[[], object]] = [
        lambda: two().split_merge(1.0, rng, 1),
        lambda: entropies(two(), 1.0, "smoothed", 8, rng).total_correlation(),
    ]
    for use in [*uses[::-1], *later[::-1]] if backward else [*uses, *later]:
        use()


def warm_up() -> None:
    """Also import what a first fit would."""
    from dirichlens.fitting.sampling import fit

    # Of several workers that start together, about half go each way.
    load_kernels(backward=bool(os.getpid() % 2))
    noise = np.random.default_rng(0).normal(size=(20, 2))
    fit(noise, chains=2, sweeps=24, points=100, folds=2, progress=False, threads=1)


if __name__ == "__main__":
    # As for a worker: pages come first.
    os.nice(10)
    load_kernels(backward="backward" in sys.argv)
