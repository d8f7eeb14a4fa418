"""Dirichlens against dpgmm and scikit-learn's BayesianGaussianMixture, in processor time on one thread.

python -m venv PEERS && PEERS/bin/pip install dpgmm scikit-learn
python -m benchmarks.peers ACTIVATIONS.npy PEERS/bin/python
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

import dirichlens as dl
from benchmarks.sampler_data import processor_seconds


def peer(python, name, **arrays):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "data.npz"), **arrays)
        command = [python, "-P", Path(__file__).with_name("peer_runs.py").resolve(), name, "data.npz"]
        env = os.environ | {
            "WANDB_MODE": "disabled",
            "WANDB_ERROR_REPORTING": "false",
            "OMP_NUM_THREADS": "1",
        }
        printed = subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(printed.splitlines()[-1])


@click.command()
@click.argument("activations", type=click.Path(exists=True))
@click.argument("python", type=click.Path(exists=True))
@threadpool_limits.wrap(1)
def main(activations, python):
    X = np.load(activations).astype(float)
    dl.fit(X[:200, :2], sweeps=20, points=100, progress=False)

    few, start = X[:1000], np.random.default_rng(0).integers(9, size=1000)
    theirs, chain = peer(python, "dpgmm", X=few), dl.Chain(few, init=start)
    ours = processor_seconds(lambda: chain.step(theirs["sweeps"])) / theirs["sweeps"]
    print(
        f"a sweep of 1,000 rows from 9 random components: dpgmm {theirs['seconds']:.2f} s, ours {ours:.4f} s"
    )

    order = np.random.default_rng(0).permutation(len(X))
    test, train = X[order[: len(X) // 10]], X[order[len(X) // 10 :]]
    for settings in ({"chains": 1, "sweeps": 40}, {"chains": 4, "sweeps": 150}):
        began = time.process_time()
        fit = dl.fit(train, threads=1, dims=None, **settings)
        seconds = time.process_time() - began
        print(
            f"ours, {settings}: {seconds:.0f} s, held-out {fit.score_samples(test).mean():.2f}, {fit}",
            flush=True,
        )
    print("BayesianGaussianMixture:", peer(python, "variational", train=train, test=test))


if __name__ == "__main__":
    main()
