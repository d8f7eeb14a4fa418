"""The preset "quick", in processor time on one thread.

    python -m benchmarks.quick peers ACTIVATIONS.npy [--shape 6000 48]
    python -m benchmarks.quick threads ACTIVATIONS.npy [--shape 2000 64] [--full]
    python -m benchmarks.quick model
    python -m benchmarks.quick million

The last two download distilgpt2, and need the extra `transformers`.
"""

import re
import subprocess
import sys
import tempfile
import time
import timeit
from itertools import product
from pathlib import Path
from pydoc_data.topics import topics
from unittest import mock

import click
import numpy as np
from threadpoolctl import threadpool_limits

import dirichlens as dl
from benchmarks.sampler_data import peak_megabytes, processor_seconds
from dirichlens.fitting.warming import warm_up
from dirichlens.fitting.work import MixtureWork

UNSEEN, TEXTS = 2000, 2000
QUICK = {"preset": "quick", "threads": 1}


@click.group()
@click.pass_context
def main(context):
    context.with_resource(threadpool_limits(1))
    warm_up()
    tuned_mixture(np.random.default_rng(0).normal(size=(50, 2)))


def timed(work, *arguments, **settings):
    began = time.process_time()
    return work(*arguments, **settings), time.process_time() - began


def tuned_mixture(train):
    """Tuned on a fifth of the rows over 5 counts and 2 ridges, with scikit-learn's other defaults."""
    from sklearn.mixture import GaussianMixture

    cut, unit = len(train) * 4 // 5, train.var(axis=0).min()

    def fitted(rows, count, ridge):
        return GaussianMixture(count, reg_covar=ridge * unit, random_state=0).fit(rows)

    grid = product((2, 4, 8, 16, 32), (0.003, 0.1))
    return fitted(train, *max(grid, key=lambda each: fitted(train[:cut], *each).score(train[cut:])))


@main.command()
@click.argument("activations", type=click.Path(exists=True))
@click.option(
    "--shape", "shapes", type=(int, int), multiple=True, default=[(2000, 64), (6000, 48), (23_600, 64)]
)
def peers(activations, shapes):
    """The file's first rows and columns are fitted, and its last 2,000 rows are scored."""
    for rows, columns in shapes:
        X = np.load(activations)[:, :columns].astype(float)
        train, test = X[:rows], X[-UNSEEN:]
        ours, our_seconds = timed(dl.fit, train, **QUICK)
        theirs, their_seconds = timed(tuned_mixture, train)
        # The folds depend neither on the chains nor, from this length on, on their sweeps.
        full = dl.fit(train, chains=1, sweeps=76, warmup=75, points=100, describe=False, threads=1)
        print(
            f"{rows} x {columns}: {our_seconds:.1f} s, {our_seconds / their_seconds:.2f} of the time of "
            f"GaussianMixture ({their_seconds:.0f} s, {theirs.n_components} components); "
            f"{ours.score_samples(test).mean() - theirs.score(test):.1f} nats better on unseen rows; "
            f"{ours.held_out_entropy.mean / full.held_out_entropy.mean - 1:+.1%} of the default's "
            f"{full.held_out_entropy.mean:.2f}; {ours}",
            flush=True,
        )


@main.command()
@click.argument("activations", type=click.Path(exists=True))
@click.option("--shape", type=(int, int), default=(2000, 64))
@click.option("--full", is_flag=True, help="The default `fit` on two threads, in place of a quick one.")
def threads(activations, shape, full):
    """In elapsed time, so it needs two idle cores."""
    X = np.load(activations)[: shape[0], : shape[1]].astype(float)

    def best(work, *arguments, repeats=3, **settings):
        return min(timeit.repeat(lambda: work(*arguments, **settings), number=1, repeat=repeats))

    peer = best(tuned_mixture, X)
    if full:
        seconds = best(dl.fit, X, threads=2, repeats=1)
        print(f"{seconds:.1f} s, {seconds / peer:.0f} times GaussianMixture's {peer:.2f} s")
        return
    one, two = (best(dl.fit, X, preset="quick", threads=count) for count in (1, 2))
    print(f"one thread {one:.2f} s, {one / peer:.2f} times the peer's; two are {one / two:.2f} times as fast")


def sentences(count):
    """From Python's own help."""
    text = " ".join(" ".join(topics.values()).split())
    found = sorted(set(re.findall(r"(?<=[.:*=-] )[A-Z].{15,400}?\.(?= )", text)))
    return list(np.random.default_rng(0).permutation(found)[:count])


def study(count, analysis, **settings):
    import torch

    from dirichlens_torch import PretrainedStudy, run_study

    torch.set_num_threads(1)
    asked = PretrainedStudy(
        model="distilbert/distilgpt2", probe_examples=None, analysis=analysis, controls=(), **settings
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "lines.txt").write_text("\n".join(sentences(count)), "utf-8")
        return run_study(asked, data=Path(folder, "lines.txt"), progress=False)


@main.command()
@click.option("--dims", default=64)
def model(dims):
    """Every layer of distilgpt2, from the request to the curve."""
    analysing, advance = [], MixtureWork.advance

    def timed_advance(*arguments):
        step, seconds = timed(advance, *arguments)
        analysing.append(seconds)
        return step

    study(8, {"preset": "quick"}, layers=["h.0"])
    with mock.patch.object(MixtureWork, "advance", timed_advance):
        result, seconds = timed(study, TEXTS, {"preset": "quick", "dims": dims})
    print(*(f"{name}: {fit}" for name, fit in result.fits.items()), sep="\n")
    print(f"{seconds:.0f} s: extraction {seconds - sum(analysing):.0f} s, analysis {sum(analysing):.0f} s")


@main.command()
@click.option("--rows", default=1_000_000)
def million(rows):
    """The rows are drawn from a fit of 20,000 tokens, since extracting a million takes far longer."""
    result = study(800, {"preset": "quick", "dims": 32}, layers=["h.2"], pool="tokens", skip_first_token=True)
    (source,) = result.fits.values()
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "rows.npy"), source.predictive.sample(rows).astype(np.float32))
        print(
            f"drawn from {source}; the truth is {source.predictive.relative_entropy().mean:.2f}", flush=True
        )
        subprocess.run(
            [sys.executable, "-m", "benchmarks.quick", "large", Path(folder, "rows.npy")], check=True
        )


@main.command()
@click.argument("activations", type=click.Path(exists=True))
def large(activations):
    """Any file, in a process of its own. The textbook sweep is timed on a tenth of the rows."""
    X, marks, advance, began = np.load(activations), {}, MixtureWork.advance, time.process_time()

    def watched(work, *arguments):
        step = advance(work, *arguments)
        if "held_out_entropy" in work.summary():
            marks.setdefault("first point", time.process_time() - began)
        if step.stage != "scoring unseen rows":
            marks.setdefault("settled", time.process_time() - began)
        return step

    with mock.patch.object(MixtureWork, "advance", watched):
        fit, marks["whole"] = timed(dl.fit, X, **QUICK)
    print(f"{fit}; peak memory {peak_megabytes():.0f} MB")
    from benchmarks.textbook import Textbook

    Textbook(X[:100].astype(float), np.zeros(100)).step()
    textbook = Textbook(X[::10].astype(float), fit.labels[::10])
    # Its cost is in proportion to the rows and to the components that they are scored against.
    unit = 10 * processor_seconds(textbook.step)
    print(f"a textbook sweep with {np.count_nonzero(textbook.counts)} components: {unit:.1f} s")
    print(
        *(f"{name}: {seconds:.0f} s, {seconds / unit:.2f} sweeps" for name, seconds in marks.items()),
        sep="\n",
    )


if __name__ == "__main__":
    main()
