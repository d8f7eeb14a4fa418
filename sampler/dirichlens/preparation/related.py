"""Rows that belong together. Were they in different folds, a fit would be scored on rows that it has seen."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dirichlens.arrays import Array, Floats, Indices
from dirichlens.origins import Origins
from dirichlens.preparation.checks import as_labels

Distances = Callable[[Indices, Indices], Array]
"""The squared distances from some rows to others."""

_MOST_COPIES, _NEIGHBOURS = 16, 32
_GAP = 2.0
_SURPRISE = 7.0
"""Chance gives a gap like that of copies to one row in e^7, about a thousand."""
_LARGEST_SHARE = 0.05
"""More rows than this, close together, are a cluster."""
_PROBED, _LEAST_SHARE, _FEWEST_SETS = 512, 0.01, 4
_SMALLEST_CLASS, _OF_ITS_CLASS = 5, 0.8
_MOST_SEARCHED, _CELL, _TRIES = 6000, 2000, 3
_AT_ONCE = 2**22


class Related(NamedTuple):
    """Each row is named by the first of its set."""

    groups: Indices
    """What must share a fold."""
    near: Indices
    """Near copies."""


def joined(rows: int, *marks: Array) -> Indices:
    """For each row, the first that it is tied to, directly or not, by equal values in any of the `marks`."""
    firsts = [first[codes] for _, first, codes in (np.unique(each, True, True) for each in marks)]
    return _components(
        rows, np.tile(np.arange(rows), len(marks)), np.concatenate(firsts or [np.empty(0, int)])
    )


def known_groups(rows: int, origins: Origins | None, *given: Any) -> Indices:
    """Joins the groups that a user gave, one example's tokens, and the rows that have one id."""
    marks = [as_labels(each, rows, name="groups") for each in given if each is not None]
    if origins is not None:
        marks.append(origins.source_rows)
    if origins is not None and origins.ids is not None:
        first: dict[object, int] = {}
        # A blank id says nothing about who a row is.
        marks.append(np.array([first.setdefault(id or row, row) for row, id in enumerate(origins.ids)]))
    return joined(rows, *marks)


def with_near_copies(
    known: Indices, searched: Indices, distances: Distances, labels: Array | None = None
) -> Related:
    """Add the near copies among the rows `searched`. A set that is one of the user's classes is a cluster.

    Where they would chain the known groups into one mass, as a word does that recurs in many texts, they are
    part of the distribution, and stay apart.
    """
    rows, nobody = len(known), np.arange(len(known))
    most = min(_MOST_COPIES, int(_LARGEST_SHARE * len(searched)) - 1)
    if most < 1:
        return Related(known, nobody)
    rng = np.random.default_rng(0)
    probed = rng.permutation(searched)[:_PROBED]
    links = _links(probed, searched, distances, most)
    sets = len(np.unique(_components(rows, *links)[links[0]]))
    if sets < _FEWEST_SETS or len(np.unique(links[0])) < _LEAST_SHARE * len(probed):
        return Related(known, nobody)
    if len(probed) < len(searched):
        links = np.hstack([_links(cell, cell, distances, most) for cell in _cells(searched, distances, rng)])
    near = _components(rows, *links)
    near = near if labels is None else np.where(_whole_classes(near, labels), nobody, near)
    groups = joined(rows, known, near)
    if np.bincount(groups).max() > max(_LARGEST_SHARE * rows, 2 * np.bincount(known).max()):
        return Related(known, nobody)
    return Related(groups, near)


def _whole_classes(near: Indices, labels: Array) -> Array:
    """Whether each row's set holds one label alone, and nearly all the rows that have it."""
    classes = np.unique(labels, return_inverse=True)[1]
    sizes, mixed = np.bincount(near)[near], np.bincount(near, classes != classes[near])[near] > 0
    return np.asarray(
        ~mixed & (sizes >= np.maximum(_SMALLEST_CLASS, _OF_ITS_CLASS * np.bincount(classes)[classes]))
    )


def between(points: Floats) -> Distances:
    """In single precision, which resolves a thousandth of the points' spread."""
    centred = points - np.median(points[:: max(1, len(points) // _PROBED)], axis=0)
    centred = (
        (centred / (np.median(np.abs(centred[:_PROBED]).max(axis=1)) or 1.0))
        .clip(-1e9, 1e9)
        .astype(np.float32)
    )
    lengths = np.einsum("ij,ij->i", centred, centred)

    def distances(rows: Indices, others: Indices) -> Array:
        both = lengths[rows, None] + lengths[others]
        return np.asarray(np.maximum(both - 2 * centred[rows] @ centred[others].T, 1e-6 * both))

    return distances


def _components(rows: int, one: Array, other: Array) -> Indices:
    graph = sparse.coo_array((np.ones(len(one)), (one.astype(int), other.astype(int))), shape=(rows, rows))
    _, first, codes = np.unique(connected_components(graph, directed=False)[1], True, True)
    return np.asarray(first[codes], np.int64)


def _cells(rows: Indices, distances: Distances, rng: np.random.Generator) -> Iterator[Indices]:
    """All the rows or, if they are many, those nearest to each of some, in several tries."""
    if len(rows) <= _MOST_SEARCHED:
        yield rows
        return
    for _ in range(_TRIES):
        pivots = rng.choice(rows, len(rows) // _CELL, replace=False)
        parts = np.array_split(rows, -(-len(rows) * len(pivots) // _AT_ONCE))
        nearest = np.concatenate([distances(part, pivots).argmin(axis=1) for part in parts])
        cells = np.split(rows[np.argsort(nearest, kind="stable")], np.bincount(nearest).cumsum()[:-1])
        yield from (cell for cell in cells if len(cell) > _NEIGHBOURS)


def _nearest(rows: Indices, others: Indices, distances: Distances) -> tuple[Indices, Floats]:
    """Each row's neighbours other than itself, nearest first, and their log distances."""
    found: Array = np.empty((len(rows), 0), np.int64)
    squared: Array = np.empty((len(rows), 0), np.float32)
    for part in np.array_split(others, -(-len(rows) * len(others) // _AT_ONCE)):
        found = np.hstack([found, np.broadcast_to(part, (len(rows), len(part)))])
        squared = np.hstack([squared, distances(rows, part)])
        squared[found == rows[:, None]] = np.inf
        best = np.argpartition(squared, min(_NEIGHBOURS, squared.shape[1]) - 1, axis=1)[:, :_NEIGHBOURS]
        found, squared = (np.take_along_axis(each, best, axis=1) for each in (found, squared))
    order = np.argsort(squared, axis=1, kind="stable")
    logs = np.log(np.take_along_axis(squared, order, axis=1).astype(np.float64) + 1e-300) / 2
    return np.take_along_axis(found, order, axis=1), logs


def _links(rows: Indices, others: Indices, distances: Distances, most: int) -> Indices:
    """Pairs of a row and each neighbour before the widest gap in its distances, if that gap is no accident.

    Where rows vary in d directions, the log ratio of the (k + 1)th distance to the kth is exponential, with
    the rate k d. The farther neighbours give d.
    """
    found, logs = _nearest(rows, others, distances)
    gaps, ranks = np.diff(logs, axis=1), np.arange(1, _NEIGHBOURS)
    directions = (1 / ranks[_MOST_COPIES:]).sum() / (gaps[:, _MOST_COPIES:].sum(axis=1) + 1e-9)
    count = gaps[:, :most].argmax(axis=1) + 1
    widest = gaps[:, :most].max(axis=1)
    surprise = count * np.minimum(directions, np.median(directions)) * widest
    row, place = np.nonzero(
        ((widest >= np.log(_GAP)) & (surprise >= _SURPRISE))[:, None] & (ranks <= count[:, None])
    )
    return np.array([rows[row], found[row, place]])
