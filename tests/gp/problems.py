"""Data with a known latent structure, for the Gaussian-process benchmarks and tests."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from dirichlens.gp.regression import Kernel, prior_draws

PAIRS = ((0, 1), (0, 2), (1, 3), (0, 3))


def process_draws(latents, columns, random, lengthscale=1.5):
    """Functions from the model's own prior."""
    return prior_draws(Kernel(lengthscale=lengthscale), latents, draws=columns, seed=random.integers(2**32)).T


def network(latents, columns, random):
    """A random network with 32 tanh units, whose functions are not the prior's."""
    hidden = np.tanh(latents @ random.standard_normal((latents.shape[1], 32)))
    return hidden @ random.standard_normal((32, columns)) / 32**0.5


def three_latents(seed, functions=network, rows=200, columns=20):
    random = np.random.default_rng(seed)
    return functions(random.standard_normal((rows, 3)), columns, random) + random.normal(
        0, 0.1, (rows, columns)
    )


def two_views(seed, functions=network, rows=200):
    """Two views of 15 columns. Both depend on one latent, and each on one of its own."""
    random = np.random.default_rng(seed)
    latents = random.standard_normal((rows, 3))
    return [functions(latents[:, pair], 15, random) + random.normal(0, 0.1, (rows, 15)) for pair in PAIRS[:2]]


def four_groups(seed, equal_noise=False):
    """The test of Lawrence, Ek and Campbell. With equal noise, only the latents tell the groups apart."""
    random = np.random.default_rng(seed)
    latents = random.standard_normal((100, 4))
    noises = np.full(4, 0.1) if equal_noise else abs(random.normal(0.1, 0.2, 4))
    return np.hstack(
        [
            process_draws(latents[:, pair], 15, random, lengthscale=1) + random.normal(0, noise, (100, 15))
            for pair, noise in zip(PAIRS, noises, strict=True)
        ]
    )


def sharing(fit):
    """The numbers of shared dimensions, and of each view's private ones."""
    return len(fit.report.pairs[0].shared), *(len(view.private) for view in fit.report.views)


def rand_index(fit):
    return adjusted_rand_score(np.repeat(np.arange(4), 15), fit.groups)
