"""A flow as nodes and bands, few enough to be read however many components there are."""

from collections import ChainMap
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array, Indices
from dirichlens.attributes import LABEL
from dirichlens.figures.colouring import colours_of
from dirichlens.flows import Flow, Stage
from dirichlens.mixture.identities import LabelCodes, contingency, largest_overlaps
from dirichlens.origins import attributes_of

MOST_NODES = 16
_REGIONS = 8
_CLEAR = 0.6
"""The share of its rows that must have one colour, for a node or a band to take it."""


class Node(NamedTuple):
    stage: int
    components: list[int]
    """One, or several small ones that have the same commonest colour."""
    rows: int
    colour: int | None
    middle: float
    """The share of the stage's rows that lie above its middle."""


class Band(NamedTuple):
    source: int
    target: int
    rows: int
    colour: int | None


class Plan(NamedTuple):
    nodes: list[Node]
    bands: list[Band]
    colours: list[str] | None
    """What the colours stand for. Without labels or an attribute, they are regions of the first fit."""


def plan(flow: Flow, attribute: str | None = None) -> Plan:
    stages = flow._stages
    labels = next((each.labels for each in stages if each.labels is not None), None)
    names, colours = (None, _regions(stages[0])) if labels is None else LabelCodes.of(labels)
    if attribute is not None and (attribute != LABEL or labels is None):
        # Of fits that share a name, the first has the say, as with labels.
        known = ChainMap(*(attributes_of(each.origins, each.labels) for each in stages))
        names, colours = colours_of(known, attribute)
    nodes: list[Node] = []
    seats, heights = [], colours.astype(float)
    for number, stage in enumerate(stages):
        groups = _pooled(stage.components, colours)
        sizes = np.bincount(groups)
        # A node stands where its rows stood before, on average, so that few bands cross.
        ranks = np.argsort(np.argsort(np.bincount(groups, heights) / sizes, kind="stable"))
        groups = ranks[groups]
        sizes = np.bincount(groups)
        middles = (sizes.cumsum() - sizes / 2) / len(groups)
        heights = middles[groups] + colours / 1e3
        seats.append(groups + len(nodes))
        for group, colour in enumerate(_clear_colours(groups, colours)):
            components = np.unique(stage.components[groups == group]).tolist()
            nodes.append(Node(number, components, int(sizes[group]), colour, float(middles[group])))
    bands: list[Band] = []
    for before, after in pairwise(seats):
        cells = np.unique(before * len(nodes) + after, return_inverse=True)[1]
        found = (each.tolist() for each in contingency(before, after))
        bands += map(Band, *found, _clear_colours(cells, colours))
    return Plan(nodes, bands, names)


def _regions(stage: Stage) -> Indices:
    """Each row's component, or among many a group of neighbouring ones."""
    from scipy.cluster import hierarchy

    components = np.unique(stage.components, return_inverse=True)[1]
    if components.max() < _REGIONS:
        return components
    centres = [stage.values[components == each].mean(axis=0) for each in range(components.max() + 1)]
    regions = hierarchy.fcluster(hierarchy.linkage(centres, "ward"), _REGIONS, "maxclust")
    return np.asarray(regions[components] - 1, np.int64)


def _pooled(components: Array, colours: Indices) -> Indices:
    """Each row's node: the largest components stand alone, and the others share one for each colour."""
    components = np.unique(components, return_inverse=True)[1]
    by_size, commonest = (
        np.argsort(-np.bincount(components), kind="stable"),
        largest_overlaps(components, colours)[0],
    )
    alone = max(
        count
        for count in range(min(len(by_size), MOST_NODES) + 1)
        if count + len(set(commonest[by_size[count:]])) <= MOST_NODES
    )
    commonest[by_size[:alone]] = -1 - np.arange(alone)
    return np.unique(commonest, return_inverse=True)[1][components]


def _clear_colours(groups: Indices, colours: Indices) -> list[int | None]:
    commonest, counts = largest_overlaps(groups, colours)
    clear = counts >= _CLEAR * np.bincount(groups)
    return [colour if is_clear else None for colour, is_clear in zip(commonest.tolist(), clear, strict=True)]
