"""Checking and reducing a wide layer, against scikit-learn's randomised PCA to the same dimensions.

    python -m benchmarks.reduction [ACTIVATIONS.npy] [--rows 2500] [--columns 768 --columns 7680]

The layer is random GELU units over the file's rows, or over a seeded mixture. All times are processor time on
one thread. "Missed" is the share of the exact principal axes' variance that the kept axes fall short of.
"""

import statistics
import time
from functools import partial

import click
import numpy as np
from scipy import special
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

import dirichlens as dl
from dirichlens.preparation.preparing import prepare

DIMS = 64


def wide_layer(path, rows, columns):
    random = np.random.default_rng(0)
    if path:
        inputs = np.load(path)[:rows]
    else:
        centres = random.normal(size=(30, DIMS))[random.integers(30, size=rows)]
        inputs = (centres + random.normal(size=(rows, DIMS))) / np.arange(1, DIMS + 1) ** 0.6
    units = inputs @ random.normal(size=(inputs.shape[1], columns))
    units = units / units.std() + random.normal(size=columns) / 2
    return (units * special.ndtr(units)).astype(np.float32)


def seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def missed(X, *candidates):
    centred = X - X.mean(axis=0, dtype=np.float64)
    smaller = centred if len(X) < X.shape[1] else centred.T
    best = np.linalg.eigvalsh(smaller @ smaller.T)[-DIMS:].sum()
    return [1 - np.square(centred @ np.linalg.qr(axes.astype(float))[0]).sum() / best for axes in candidates]


@click.command()
@click.argument("path", required=False, type=click.Path(exists=True, dir_okay=False))
@click.option("--rows", default=2500)
@click.option("--columns", "widths", multiple=True, default=[768, 7680])
@click.option("--repeats", default=3)
def main(path, rows, widths, repeats):
    one_sweep = partial(dl.fit, dims=DIMS, sweeps=1, chains=1, threads=1, progress=False)
    for columns in widths:
        X, peer = wide_layer(path, rows, columns), PCA(DIMS, svd_solver="randomized", random_state=0)
        bare = partial(one_sweep, folds=0, describe=False)
        reduced = prepare(X, dl.FitOptions(dims=DIMS))
        works = {
            "scikit-learn": partial(peer.fit_transform, X),
            "checking and reducing alone": partial(prepare, X, dims=DIMS, clean=True),
            "a fit of one sweep (target: at most 1.5)": partial(bare, X),
            "the same fit, given the reduced rows": partial(bare, reduced.values, dims=None),
            "one sweep with the default folds and describe": partial(one_sweep, X),
        }
        with threadpool_limits(1):
            one_sweep(X[:300, :100])
            # In turns, so that a busy spell slows all alike.
            rounds = [[seconds(work) for work in works.values()] for _ in range(repeats)]
            ours, theirs = missed(X, reduced.projection.axes, peer.components_.T)
        medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
        print(f"{len(X):,} x {columns:,}: we miss {abs(ours):.1e}, and scikit-learn {theirs:.1e}")
        for name, median in zip(works, medians, strict=True):
            print(f"  {median:6.2f} s {median / medians[0]:6.2f} times   {name}", flush=True)


if __name__ == "__main__":
    main()
