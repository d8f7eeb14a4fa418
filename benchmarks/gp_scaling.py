"""The time of one minibatch step of a latent map, against the number of rows.

python -m benchmarks.gp_scaling [DATA.npy]
"""

import argparse
import math
import sys
import time

import numpy as np

from dirichlens.gp.inputs import prepare_views
from dirichlens.gp.options import LatentOptions
from dirichlens.steps import GivenInput
from dirichlens_torch.gp.latent import LatentRun
from tests.gp.problems import three_latents

# Multiples of the batch, so that every step has the same number of rows.
SIZES = (2048, 6144, 12_288, 25_600)
MOST_RATIO = 1.25


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="by default, 64 non-linear functions of 3 latents")
    arguments = parser.parse_args()
    values = np.load(arguments.data) if arguments.data else three_latents(0, rows=SIZES[-1], columns=64)
    options = LatentOptions(restarts=1)
    runs = [LatentRun(prepare_views([GivenInput("data", values[:rows])], "auto"), options) for rows in SIZES]

    # The sizes take turns, so that a change in the machine's load falls on all alike.
    seconds = np.zeros(len(runs))
    for steps in range(50, options.steps + 1, 50):
        for index, run in enumerate(runs):
            run.options = options.model_copy(update={"steps": steps})
            began = time.perf_counter()
            run.advance(math.inf)
            # The first half is the search, which works on a sample and so could not grow with the rows.
            seconds[index] += (time.perf_counter() - began) * (steps > options.steps / 2)
    for rows, run, spent in zip(SIZES, runs, seconds, strict=True):
        view, step = run.result().report.views[0], 1000 * spent / (options.steps / 2)
        print(
            f"{rows:>6} rows: {step:.1f} ms a step, {spent / seconds[0]:.2f} times the first; "
            f"{len(view.in_use)} dimensions in use, error {view.reconstruction_error:.3f}"
        )
    sys.exit("A step's time grows with the rows." if seconds.max() > MOST_RATIO * seconds[0] else 0)


if __name__ == "__main__":
    main()
