"""The time of a 2,000 x 64 latent map, and a race with GPy's BayesianGPLVM to the same reconstruction error.

python -m benchmarks.gp_latent_map [DATA.npy] --gpy /path/to/gpy-venv/bin/python
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from dirichlens.gp.inputs import prepare_views
from dirichlens.gp.options import LatentOptions
from dirichlens.steps import GivenInput
from dirichlens_torch import fit_latent_gp
from dirichlens_torch.gp.latent import LatentRun
from tests.gp.problems import three_latents

THREADS, MOST_SECONDS = 2, 60


def our_history(values):
    """(seconds, error) along a fit. As for GPy, the clock runs for the start but not for measuring."""
    began, history = time.perf_counter(), []
    run = LatentRun(prepare_views([GivenInput("data", values)], "auto"), LatentOptions(restarts=1))
    while not run.done:
        run.advance(max(0.1, 0.15 * (time.perf_counter() - began)), THREADS)
        paused = time.perf_counter()
        history.append((paused - began, run.result().report.views[0].reconstruction_error))
        began += time.perf_counter() - paused
    return history


def gpy_history(values, python, limit):
    """GPy gets the same scaled matrix, latent dimensions and inducing points, and otherwise its defaults."""
    options = LatentOptions()
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "values.npy"), prepare_views([GivenInput("data", values)], "auto").values)
        settings = map(str, (options.latent_dims, options.inducing, limit))
        command = [python, Path(__file__).with_name("gp_gpy_peer.py"), Path(folder, "values.npy"), *settings]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def seconds_to(history, error):
    return next((seconds for seconds, reached in history if reached <= error), math.inf)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="by default, 64 non-linear functions of 3 latents")
    parser.add_argument("--gpy", required=True, help="a Python that has GPy")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--gpy-seconds", type=int, default=40)
    arguments = parser.parse_args()
    rows = arguments.rows
    values = np.load(arguments.data)[:rows] if arguments.data else three_latents(0, rows=rows, columns=64)

    # Imports that torch defers are paid here, as GPy's are before its clock starts.
    fit_latent_gp(values[:50], restarts=2, steps=1, progress=False)
    began = time.perf_counter()
    fit = fit_latent_gp(values, threads=THREADS, progress=False)
    seconds = time.perf_counter() - began
    print(f"Default fit of {values.shape}, 4 restarts: {seconds:.1f} s (target {MOST_SECONDS}); {fit}")

    histories = {
        "Dirichlens": our_history(values),
        "GPy": gpy_history(values, arguments.gpy, arguments.gpy_seconds),
    }
    lowest = {name: min(error for _, error in history) for name, history in histories.items()}
    for name, history in histories.items():
        ended, error = history[-1]
        print(f"{name}, one start: lowest error {lowest[name]:.4f}; ended at {error:.4f} after {ended:.1f} s")
    ratios = []
    for slack in (1.1, 1.02, 1):
        error = slack * max(lowest.values())
        ours, theirs = (seconds_to(history, error) for history in histories.values())
        ratios.append(theirs / ours)
        print(f"To error {error:.4f}: Dirichlens {ours:.1f} s, GPy {theirs:.1f} s, ratio {ratios[-1]:.1f}")
    sys.exit("A target was missed." if seconds > MOST_SECONDS or min(ratios) < 1 else 0)


if __name__ == "__main__":
    main()
