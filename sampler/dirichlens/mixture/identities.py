"""Ids that follow components from sweep to sweep, and what the restaurant's pictures need of them."""

from typing import Any, NamedTuple, Self

import numpy as np

from dirichlens.arrays import Array, Indices

_MOST_LABELS = 12


class ComponentIds(NamedTuple):
    """Each component's id, and how many ids were ever given out."""

    ids: Indices
    opened: int

    def follow(self, before: Indices, after: Indices) -> tuple["ComponentIds", Indices]:
        """The ids after a change of labels, and where most rows of each new component came from (else -1).

        A component takes over the id that most of its rows came from, unless another took more from there.
        """
        source, shared = largest_overlaps(after, before)
        heirs = np.empty(len(self.ids), np.int64)
        by_share = np.argsort(shared, kind="stable")
        heirs[source[by_share]] = by_share
        new = heirs[source] != np.arange(len(source))
        ids = self.ids[source]
        parents = np.where(new, ids, -1)
        opened = self.opened + int(new.sum())
        ids[new] = np.arange(self.opened, opened)
        return ComponentIds(ids, opened), parents


def contingency(first: Array, second: Array) -> tuple[Indices, Indices, Indices]:
    """The occupied cells of the cross-tabulation of two labellings: both labels, and the count of rows."""
    width = int(second.max()) + 1
    pairs = first.astype(np.int64) * width + second
    if (int(first.max()) + 1) * width > 16 * len(pairs):
        cells, counts = np.unique(pairs, return_counts=True)
    else:
        every = np.bincount(pairs)
        cells = every.nonzero()[0]
        counts = every[cells]
    return cells // width, cells % width, counts


def largest_overlaps(groups: Array, others: Array) -> tuple[Indices, Indices]:
    """For each group from 0 on: the most frequent of the `others` among its rows, and its count."""
    group, other, counts = contingency(groups, others)
    order = np.argsort(counts, kind="stable")
    best = np.zeros(group[-1] + 1, np.int64)
    best[group[order]] = order
    return other[best], counts[best]


class LabelCodes(NamedTuple):
    """A user's labels as colours: the most frequent by name, and the rest pooled."""

    names: list[str]
    codes: Indices

    @classmethod
    def of(cls, labels: Array) -> Self:
        """Code one label per row."""
        values, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(values) <= _MOST_LABELS:
            return cls([str(value) for value in values], codes)
        named = np.sort(np.argsort(-counts, kind="stable")[: _MOST_LABELS - 1])
        pooled = np.full(len(values), len(named))
        pooled[named] = np.arange(len(named))
        return cls([*map(str, values[named]), f"{len(values) - len(named)} others"], pooled[codes])


def describe_seating(labels: Indices, ids: Array, parents: Array, coded: LabelCodes | None) -> dict[str, Any]:
    """One chain's components as the restaurant's tables, ready for JSON."""
    mix = None
    if coded is not None:
        kinds = len(coded.names)
        mix = (
            np.bincount(labels * kinds + coded.codes, minlength=len(ids) * kinds).reshape(-1, kinds).tolist()
        )
    return {
        "tables": ids.tolist(),
        "sizes": np.bincount(labels).tolist(),
        "parents": parents.tolist(),
        "mix": mix,
    }
