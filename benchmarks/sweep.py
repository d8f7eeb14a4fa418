"""A Gibbs sweep against the textbook sweep, on one core, and how it grows with the data.

python -m benchmarks.sweep speed ACTIVATIONS.npy START.npy
python -m benchmarks.sweep threads ACTIVATIONS.npy START.npy
python -m benchmarks.sweep growth ACTIVATIONS.npy START.npy
"""

import click
import numpy as np
from threadpoolctl import threadpool_limits

import dirichlens as dl
from benchmarks.sampler_data import gaussians, peak_megabytes, processor_seconds
from benchmarks.textbook import Textbook

activations = click.argument("activations", type=click.Path(exists=True))
start = click.argument("start", type=click.Path(exists=True))


@click.group()
@click.pass_context
def main(context):
    context.with_resource(threadpool_limits(1))
    X, labels = gaussians(100, 2, 2, 3)
    Textbook(X, labels).step()
    dl.Chain(X).step()


def compare(name, X, labels, rounds=3):
    """Both samplers start from the same partition and take turns, so that they meet the same machine."""
    textbook, chain = Textbook(X, labels), dl.Chain(X, init=labels, alpha=1.0)
    times = [(processor_seconds(textbook.step), processor_seconds(chain.step)) for _ in range(rounds)]
    slow, fast = np.median(times, axis=0)
    before = textbook.labels.copy()
    textbook.step()
    print(
        f"{name}: {len(X)} x {X.shape[1]}, {chain.components} components, "
        f"{np.mean(before != textbook.labels):.0%} of rows move: "
        f"textbook {slow:.3f} s, ours {fast:.4f} s, {slow / fast:.1f}x"
    )


@main.command()
@activations
@start
def speed(activations, start):
    """The given file from its start partition, then hard cases in which screening rules out little."""
    compare("file", np.load(activations).astype(float), np.load(start), rounds=5)
    print(f"peak memory, both samplers: {peak_megabytes():.0f} MB")
    for dims, distance in ((64, 2.0), (16, 2.0), (4, 2.0)):
        X, _ = gaussians(12_800, dims, 1, distance)
        compare("one cloud, cut at random", X, np.arange(len(X)) % 30)
    compare("overlapping clusters", *gaussians(12_800, 16, 30, 2.0))


@main.command()
@activations
@start
def growth(activations, start):
    """Rows are drawn from the file's own predictive, since copies would be easier than real rows."""
    X, labels = np.load(activations).astype(float), np.load(start)
    source, costs = dl.predictive(X, labels), []
    for rows in (len(X), 10 * len(X)):
        sizes = source.sizes * (rows // len(X))
        drawn = np.concatenate([source.sample(size, seed=k, component=k) for k, size in enumerate(sizes)])
        chain = dl.Chain(drawn, init=np.repeat(np.arange(len(sizes)), sizes), alpha=1.0).step(2)
        seconds = np.median([processor_seconds(chain.step) for _ in range(5)])
        costs.append(seconds / rows / chain.components)
        print(
            f"{rows} rows, {chain.components} components: {seconds:.3f} s, {costs[-1] * 1e9:.1f} ns per pair"
        )
    print(f"ratio {costs[1] / costs[0]:.2f}; peak memory {peak_megabytes():.0f} MB")
    del chain
    fit = dl.fit(drawn, sweeps=6, warmup=2, points=1000, init=[np.repeat(np.arange(len(sizes)), sizes)] * 4)
    print(f"{fit}; peak memory {peak_megabytes():.0f} MB")
    compare("wide", *gaussians(12_800, 256, 10, 10.0), rounds=1)


if __name__ == "__main__":
    main()
