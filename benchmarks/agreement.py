"""Whether chains from far-apart starts reach the same answer, and what a whole analysis costs.

python -m benchmarks.agreement starts [--seeds 3] [--others]
python -m benchmarks.agreement job ACTIVATIONS.npy START.npy
"""

import time
from unittest import mock

import click
import numpy as np
from scipy import special
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import dirichlens as dl
from benchmarks.sampler_data import digits30, gaussians, peak_megabytes, principal, processor_seconds
from benchmarks.textbook import Textbook
from dirichlens.fitting.recorder import Recorder


@click.group()
def main():
    dl.fit(gaussians(200, 2, 2, 5)[0], sweeps=20, points=100, progress=False)


def describe(name, fit):
    """Each chain's relative entropy, and the lowest log joint at alpha = 1 of any kept sweep."""
    rows, entropies = fit.report.rows, np.array(fit.relative_entropy.per_chain)
    counts, alpha, joint = (fit.trace[key][:, fit.warmup :] for key in ("components", "alpha", "log_joint"))
    seating = counts * np.log(alpha) + special.gammaln(alpha) - special.gammaln(alpha + rows)
    at_one = (joint - seating - special.gammaln(1 + rows)) / rows
    print(
        f"{name}: {fit.verdict}; nats {entropies.round(2)}, span {np.ptp(entropies) / entropies.mean():.1%}; "
        f"K {counts.mean(axis=1).round()}; log joint per row {at_one.mean(axis=1).round(3)}, "
        f"lowest {at_one.min():.3f}",
        flush=True,
    )


def four_starts(X, seed):
    """One component, 11 random ones, and k-means with 40 and with 150."""
    compact = [KMeans(min(k, len(X) // 2), n_init=1, random_state=seed).fit_predict(X) for k in (40, 150)]
    return [np.zeros(len(X)), np.random.default_rng(seed).integers(11, size=len(X)), *compact]


@main.command()
@click.option("--seeds", default=3)
@click.option("--others", is_flag=True, help="Other data sets, in place of digits.")
@click.option("--file", "files", multiple=True, type=click.Path(exists=True), help="More data, as .npy.")
def starts(seeds, others, files):
    """300 sweeps, warm-up included."""
    problems = {path: np.load(path) for path in files}
    if others:
        problems |= {
            "iris": datasets.load_iris().data,
            "wine": datasets.load_wine().data,
            "breast cancer": scale(datasets.load_breast_cancer().data),
            "digits-10": principal(datasets.load_digits().data, 10),
            "raw digits": datasets.load_digits().data,
            "25 Gaussians": gaussians(5000, 16, 25, 6.0)[0],
        }
    elif not files:
        X = problems["digits-30"] = digits30()
        describe(
            "plain Gibbs",
            dl.fit(
                X, init=four_starts(X, 0), sweeps=300, search=False, split_merge=0, prior=dl.Prior(), folds=0
            ),
        )
    for name, X in problems.items():
        for seed in range(seeds):
            describe(
                f"{name}, seed {seed}", dl.fit(X, init=four_starts(X, seed), sweeps=300, seed=seed, folds=0)
            )


@main.command()
@click.argument("activations", type=click.Path(exists=True))
@click.argument("start", type=click.Path(exists=True))
def job(activations, start):
    """The default analysis on two threads, in textbook sweeps from the start partition."""
    X = np.load(activations)
    textbook = Textbook(X.astype(float), np.load(start))
    unit = np.median([processor_seconds(textbook.step) for _ in range(3)])
    estimating, estimate = [], Recorder.live_estimate

    def timed_estimate(recorder, sweep):
        began = time.thread_time()
        value = estimate(recorder, sweep)
        estimating.append(time.thread_time() - began)
        return value

    wall, processor = time.perf_counter(), time.process_time()
    with mock.patch.object(Recorder, "live_estimate", timed_estimate):
        fit = dl.fit(X, threads=2)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    describe("defaults", fit)
    print(fit)
    print(
        f"{wall:.0f} s ({processor:.0f} s of processor) = {wall / unit:.0f} textbook sweeps of {unit:.2f} s"
    )
    print(f"live estimates: {sum(estimating) / processor:.1%}; peak memory {peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
