"""Fill numba's cache before the tests, whose many processes would otherwise each compile the same kernels."""

import numpy as np

import dirichlens as dl

if __name__ == "__main__":
    dl.fit(np.random.default_rng(0).normal(size=(200, 2)), sweeps=20, points=100, progress=False)
    dl.fit_topics([np.ones((2, 2))] * 2, sweeps=2, progress=False)
