"""Data for the sampler's benchmarks, and a clock."""

import resource
import time

import numpy as np


def principal(X, dims):
    centred = X - X.mean(axis=0)
    return centred @ np.linalg.svd(centred, full_matrices=False)[2][:dims].T


def digits30():
    from sklearn.datasets import load_digits

    return principal(load_digits().data, 30)


def gaussians(rows, dims, components, distance, seed=0):
    """Correlated Gaussian clusters with centres about `distance` standard deviations apart, with labels."""
    rng = np.random.default_rng(seed)
    labels, X = rng.integers(components, size=rows), rng.normal(size=(rows, dims))
    for k in range(components):
        shape = np.eye(dims) + rng.normal(size=(dims, dims)) * 0.3 / np.sqrt(dims)
        X[labels == k] = X[labels == k] @ shape + rng.normal(size=dims) * distance / np.sqrt(2 * dims)
    return X, labels


def processor_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
