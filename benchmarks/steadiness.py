"""How far things that should not matter move the scores of real layers, in quick runs on one thread.

python -m benchmarks.steadiness LAYERS.npz [--seeds 6]
"""

from itertools import combinations
from unittest import mock

import click
import numpy as np

import dirichlens as dl
from benchmarks.quick import timed
from dirichlens.fitting import folds
from dirichlens.fitting.warming import warm_up
from dirichlens.quantities import COARSE, HELD_OUT

QUICK = {"preset": "quick", "threads": 1}


def change(new, old):
    return f"{old.mean:.2f} to {new.mean:.2f} ({new.mean / old.mean - 1:+.1%})"


@click.command()
@click.argument("layers", type=click.Path(exists=True))
@click.option("--seeds", default=6)
def main(layers, seeds):
    warm_up()
    different = {HELD_OUT: [], COARSE: []}
    for name, X in np.load(layers).items():
        fits, seconds = zip(*(timed(dl.fit, X, seed=seed, **QUICK) for seed in range(seeds)), strict=True)
        with mock.patch.multiple(folds, BLURS=(0,), COARSE_BLUR=0, _FEWEST_AXES=np.inf):
            bare, less = timed(dl.fit, X, resolution=0, scale="none", group_copies=False, **QUICK)
        huge = X.copy()
        huge[:, np.random.default_rng(0).choice(X.shape[1], 3, replace=False)] *= 100
        coarse, narrow = fits[0].coarse_entropy, dl.fit(X, dims=32, **QUICK).coarse_entropy
        scaled = dl.fit(huge, **QUICK).coarse_entropy
        for measure, calls in different.items():
            calls += [dl.compare(a, b, measure=measure).real for a, b in combinations(fits, 2)]
        print(
            f"{name}, {X.shape[0]} x {X.shape[1]}",
            f"fine, from the rows as they are: {change(fits[0].held_out_entropy, bare.held_out_entropy)}",
            f"coarse, 32 to 64 axes: {change(coarse, narrow)}",
            f"coarse, three units x 100: {change(scaled, coarse)}",
            f"time with blurs, nested axes and the search for copies: {np.median(seconds) / less - 1:+.0%}",
            sep="\n  ",
            flush=True,
        )
    for measure, calls in different.items():
        print(f"{measure}: two seeds are called different in {sum(calls)} of {len(calls)} pairs")


if __name__ == "__main__":
    main()
