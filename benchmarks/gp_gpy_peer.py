"""GPy's side of `benchmarks.gp_latent_map`, which runs it with the Python of GPy's own environment.

Prints (seconds, reconstruction error) after each evaluation of the bound, as JSON.
"""

import json
import sys
import time

import GPy
import numpy as np


class OutOfTime(Exception):
    pass


def main(path, latent_dims, inducing, limit):
    values, history = np.load(path), []
    began = time.perf_counter()

    class Watched(GPy.models.BayesianGPLVM):
        def parameters_changed(self):
            nonlocal began
            super().parameters_changed()
            paused = time.perf_counter()
            fitted = self.kern.psi1(self.Z, self.X) @ self.posterior.woodbury_vector
            history.append((paused - began, float(np.sqrt(np.mean((values - fitted) ** 2)))))
            if paused - began > limit:
                raise OutOfTime
            began += time.perf_counter() - paused

    np.random.seed(0)  # noqa: NPY002 (GPy draws from the global generator)
    try:
        Watched(values, latent_dims, num_inducing=inducing).optimize(max_iters=100_000)
    except OutOfTime:
        print("GPy was still optimising at the time limit.", file=sys.stderr)
    print(json.dumps(history))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
