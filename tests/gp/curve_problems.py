"""Curves whose alignment is known, and curves that have none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Problem(NamedTuple):
    curves: list
    alignment: Callable
    """From positions of the second curve to those of the first."""
    scale: float
    gap: tuple
    """The second curve's points that were left out."""
    unseen: list
    """New points of each curve, over its whole range."""


def damped_sine(x, periods=3):
    return np.exp(-1.5 * x) * np.sin(2 * np.pi * periods * x)


def two_sines(seed, points=200, periods=3, noise=0.04, alignment=None):
    """The second has a power-law alignment, another scale and level, and a gap of a fifth of its range."""
    random = np.random.default_rng(seed)
    power, scale = (1.5, 0.7, 2.0, 1.25, 0.6)[seed % 5], random.uniform(2, 4)

    alignment = alignment or (lambda x: x**power)

    def first(x):
        return x, damped_sine(x, periods) + noise * random.normal(size=len(x))

    def second(x):
        return x, 5 + scale * first(alignment(x))[1]

    start = random.uniform(0.3, 0.5)
    x = np.linspace(0, 0.8, points)
    curves = [first(np.linspace(0, 1, points)), second(x + 0.2 * (x > start))]
    unseen = [each(random.uniform(size=200)) for each in (first, second)]
    return Problem(curves, alignment, scale, second(random.uniform(start, start + 0.2, 50)), unseen)


def wobble(x):
    """An alignment that is no power law, and covers only part of the first curve."""
    return 0.05 + 0.75 * x + 0.06 * np.sin(2 * np.pi * x)


def coverage(aligned, curve, x, y):
    mean, variance = aligned.predict(curve, x)
    return np.mean(np.abs(y - mean) < 1.96 * np.sqrt(variance))


def pure_noise(seed, points):
    random = np.random.default_rng(seed)
    return [(np.arange(points), random.normal(size=points)) for _ in range(2)]


def unrelated(seed, points):
    """Two smooth curves, drawn independently."""
    random, x = np.random.default_rng(seed), np.linspace(0, 1, points)
    waves = np.cos(random.normal(size=(2, 1, 50)) * x[:, None] / 0.15 + random.uniform(0, 7, (2, 1, 50)))
    return [(x, y / 5 + 0.05 * random.normal(size=points)) for y in waves.sum(axis=2)]


def monotone(seed):
    """8 and 11 points that rise by random steps, with small errors."""
    random = np.random.default_rng(seed)
    return [(np.arange(points), random.gamma(4, size=points).cumsum(), 0.1) for points in (8, 11)]
