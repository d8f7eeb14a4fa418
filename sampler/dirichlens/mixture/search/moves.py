"""Large changes that Gibbs, moving one row at a time, would take for ever to make."""

import math

import numpy as np

from dirichlens.arrays import Array, Indices
from dirichlens.mixture.kernels.bisection import bisect
from dirichlens.mixture.kernels.carving import carve, distances_from, loosest
from dirichlens.mixture.search.trials import Trials, choices_without

_MOST_GATHERED = 14
_NEIGHBOURHOOD, _POOL, _MOST_CONTESTANTS = 2048, 32, 16


def _halves(trials: Trials, rows: Indices) -> Array:
    """Cut rows in two: across a rough principal axis, or by two-means in the user's or in standard units."""
    rng, model = trials.rng, trials.clustering.model
    values, effort, choice = model.data.values, int(rng.integers(1, 6)), rng.random()
    if choice < 0.5:
        centred = values[rows] - values[rows].mean(axis=0)
        axis = rng.standard_normal(values.shape[1])
        for _ in range(effort):
            # einsum, unlike BLAS, adds in the same order whatever the number of threads.
            axis = np.einsum("ij,i->j", centred, np.einsum("ij,j->i", centred, axis))
        return np.asarray(np.einsum("ij,j->i", centred, axis) > 0, np.int64)
    shuffled, metric = rng.permutation(rows), model.metric if choice < 0.75 else np.ones(values.shape[1])
    first = bisect(values, metric, shuffled, np.empty((3, values.shape[1])), effort)
    sides = np.zeros(len(rows), np.int64)
    sides[np.searchsorted(rows, shuffled[:first])] = 1
    return sides


def split(trials: Trials, component: int) -> None:
    """Split a component."""
    rows = trials.rows_of([component])
    trials.regroup([component], rows, _halves(trials, rows))


def split_among_neighbours(trials: Trials, component: int) -> None:
    """Split a component, and let the halves trade rows with a few neighbours before they are judged."""
    old = np.unique([component, *trials.rng.choice(choices_without(trials.clustering, component), 3)])
    rows, own = trials.rows_of(old), trials.rows_of([component])
    groups = np.searchsorted(old, trials.clustering.partition.labels[rows])
    groups[np.searchsorted(rows, own[_halves(trials, own) == 1])] = len(old)
    trials.regroup(old, rows, groups)


def merge_or_resplit(trials: Trials, component: int) -> None:
    """Merge a component with a neighbour or, failing that, divide their rows afresh."""
    old, before = (
        [component, trials.rng.choice(choices_without(trials.clustering, component))],
        trials.clustering.used,
    )
    rows = trials.rows_of(old)
    trials.regroup(old, rows, np.zeros(len(rows), np.int64))
    if trials.clustering.used == before:
        trials.regroup(old, rows, _halves(trials, rows))


def dissolve(trials: Trials, component: int) -> None:
    """Send each of a component's rows to its second choice."""
    choices = choices_without(trials.clustering, component)
    neighbours = np.unique(choices)
    rows = trials.rows_of([component, *neighbours])
    labels = trials.clustering.partition.labels[rows]
    labels[labels == component] = choices
    trials.regroup([component, *neighbours], rows, np.searchsorted(neighbours, labels), powers=(1.0,))


def gather(trials: Trials, component: int) -> None:
    """Merge many small neighbours at once. A shattered cluster gains whole where no two shards do."""
    clustering, old = trials.clustering, [component]
    sizes = clustering.components.scalars["count"]
    votes, best_gain, best_count = np.zeros(len(sizes)), -math.inf, 0
    while len(old) <= _MOST_GATHERED and sizes[old].sum() <= 8 * clustering.model.dims:
        votes += (
            np.bincount(choices_without(clustering, old[-1]), minlength=len(votes))
            if len(old) < clustering.used
            else 0
        )
        votes[old] = 0
        near = np.flatnonzero(votes)
        if not len(near):
            break
        pull = votes[near] * trials.rng.uniform(0.5, 1, len(near)) / np.sqrt(sizes[near] + 1)
        old.append(int(near[pull.argmax()]))
        gain = trials.merged_evidence(trials.rows_of(old)) - trials.evidence(old)
        if gain > best_gain:
            best_gain, best_count = gain, len(old)
    if best_count:
        rows = trials.rows_of(old[:best_count])
        trials.regroup(old[:best_count], rows, np.zeros(len(rows), np.int64))


def open_small(trials: Trials) -> None:
    """Open a small component around a row that fits its own badly."""
    clustering, rng = trials.clustering, trials.rng
    labels, rows = clustering.partition.labels, clustering.model.rows
    seed = loosest(*clustering.arrays, labels, rng.integers(rows, size=rng.integers(1, _MOST_CONTESTANTS)))
    # Rows are stored beside their neighbours, so a window around the seed holds most of its nearest.
    distances = np.empty(min(rows, _NEIGHBOURHOOD))
    first = min(max(seed - len(distances) // 2, 0), rows - len(distances))
    distances_from(clustering.data.values, seed, first, distances)
    distances[seed - first] = -1
    near = np.flatnonzero(distances <= np.partition(distances, min(_POOL, rows) - 1)[min(_POOL, rows) - 1])
    pool = first + near[np.argsort(distances[near], kind="stable")[:_POOL]]
    size, gain = carve(*clustering.arrays, labels, pool, np.empty(len(pool)))
    if trials.accepts(gain + trials.log_alpha):
        clustering.reserve(1)
        component = clustering.partition.order[clustering.used]
        labels[pool[:size]] = component
        clustering.components.scalars["changed"][component] = 1
        clustering.used += 1
        clustering.settle()
