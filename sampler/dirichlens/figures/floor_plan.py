"""Where the tables and guests of a still restaurant stand. Lengths are in seat widths."""

import itertools
from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array, Floats, Indices

GOLDEN_ANGLE = np.pi * (3 - 5**0.5)
_RING_STEP = 0.92
_MOST_DOTS = 2000
_ASPECT = 1.7


class Table(NamedTuple):
    """A table's shape. It follows the dashboard's live one, in static/js/restaurant/seats.js."""

    top: float
    """The radius of the table top."""
    reach: float
    """The radius of the table with its guests."""
    seats: Floats
    """Dots x 2, from the table's centre, in clockwise order."""


def sunflower(points: int) -> Floats:
    """Points spread evenly over the unit disc, from the centre outwards."""
    index = np.arange(points)
    angle = index * GOLDEN_ANGLE
    return np.asarray(np.sqrt(index / points)[:, None] * np.c_[np.cos(angle), np.sin(angle)])


def guests_per_dot(guests: int) -> int:
    steps = (step * 10**power for power in itertools.count() for step in (1, 2, 5))
    return int(next(step for step in steps if guests <= step * _MOST_DOTS))


def apportion(total: int, weights: Array) -> Indices:
    """Share whole things out in proportion to weights, by largest remainder."""
    counts, remainders = np.divmod(total * weights, weights.sum())
    counts[np.argsort(-remainders, kind="stable")[: total - int(counts.sum())]] += 1
    return np.asarray(counts, np.int64)


def table(guests: int, per_dot: int) -> Table:
    """A top whose area follows the guests, with as few rings as will seat them."""
    dots = max(1, round(guests / per_dot))
    least = 0.56 * max(1, guests / per_dot) ** 0.5
    for rings in itertools.count(1):
        needed = 1.02 * dots / (2 * np.pi * rings) - 0.62 - _RING_STEP * (rings - 1) / 2
        if needed <= least + _RING_STEP:
            break
    top = max(least, needed)
    radii = top + 0.62 + _RING_STEP * np.arange(rings)
    counts = apportion(dots, np.ones(2) if rings == 2 else radii)
    places = counts[[0, 0]] if rings == 2 else counts
    turns = np.concatenate([(np.arange(counts[ring]) + ring % 2 / 2) / places[ring] for ring in range(rings)])
    seats = np.repeat(radii, counts)[:, None] * np.c_[np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)]
    return Table(top, radii[-1] + 0.5, seats[np.argsort(turns, kind="stable")])


def centres(reaches: Floats) -> Floats:
    """Stand each table, largest first, on the free spot nearest the middle of an oval floor."""
    radii = reaches + 0.3
    # Wide enough for the worst case, in which no table fits into a gap between others.
    extent = 2 * np.sqrt((radii**2).sum()) + 2 * radii.max()
    spots = extent * sunflower(60_000) * [_ASPECT, 1]
    clearance = np.full(len(spots), np.inf)
    chosen = np.empty((len(radii), 2))
    for index in np.argsort(-radii, kind="stable"):
        chosen[index] = spots[np.argmax(clearance >= radii[index])]
        clearance = np.minimum(clearance, np.hypot(*(spots - chosen[index]).T) - radii[index])
    return chosen
