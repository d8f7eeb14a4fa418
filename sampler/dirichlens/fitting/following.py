"""How closely a partition follows an attribute: their mutual information, adjusted for chance.

Chance is found by dealing the attribute out anew. Rows that belong together, such as one text's tokens, agree
in the new deal as often as they really do. Otherwise clusters that follow the texts would seem to follow
everything that is said of the texts.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from dirichlens.arrays import Array, Indices
from dirichlens.attributes import Bins
from dirichlens.results.report import Estimate, Z

_DEALS = 24


def follows(
    partitions: Sequence[Array], attributes: Mapping[str, Array], groupings: Sequence[Array]
) -> dict[str, Estimate]:
    """For the first partition, in a range that covers the others and the scatter of chance.

    An attribute that is the same in every row is left out.
    """
    parts, groups = ([_numbered(each) for each in some] for some in (partitions, groupings))
    binned = {name: Bins.of(column).codes for name, column in attributes.items()}
    return {name: _closeness(parts, codes, groups) for name, codes in binned.items() if codes.any()}


def _numbered(values: Array) -> Indices:
    return np.unique(values, return_inverse=True)[1]


def _entropy(codes: Indices) -> float:
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return float(-shares @ np.log(shares))


def _information(first: Indices, second: Indices) -> float:
    return _entropy(first) + _entropy(second) - _entropy(first * (second.max() + 1) + second)


def _closeness(partitions: list[Indices], codes: Indices, groupings: list[Indices]) -> Estimate:
    rng = np.random.default_rng(0)
    groups = max(groupings, key=lambda each: _kinship(codes, each) * _pairs(each))
    kinship = _kinship(codes, groups)
    deals = [_dealt(codes, groups, kinship, rng) for _ in range(_DEALS)]
    found = []
    for partition in partitions:
        chance = np.array([_information(partition, deal) for deal in deals])
        room = max((_entropy(partition) + _entropy(codes)) / 2 - chance.mean(), 1e-6)
        found.append(((_information(partition, codes) - chance.mean()) / room, Z * chance.std() / room))
    every, (mean, reach) = [each for each, _ in found], found[0]
    mean, low, high = np.clip([mean, min(*every, mean - reach), max(*every, mean + reach)], 0, 1).round(9)
    return Estimate(mean=mean, low=low, high=high)


def _pairs(codes: Indices) -> float:
    sizes = np.unique(codes, return_counts=True)[1]
    return float(sizes @ (sizes - 1))


def _kinship(codes: Indices, groups: Indices) -> float:
    """How much more often than any two rows those of one group agree, from 0 to 1."""
    together, alike, both = _pairs(groups), _pairs(codes), _pairs(groups * (codes.max() + 1) + codes)
    # An attribute that only names the groups asks whether the clusters follow those.
    if not together or together == alike == both:
        return 0.0
    usual = alike / len(codes) / (len(codes) - 1)
    return max((both / together - usual) / (1 - usual), 0.0)


def _dealt(codes: Indices, groups: Indices, kinship: float, rng: np.random.Generator) -> Indices:
    order = rng.permutation(len(codes))
    if not kinship:
        return codes[order]
    of_group = np.empty(groups.max() + 1, np.int64)
    of_group[groups[order]] = codes[order]
    shared = rng.random(len(codes)) < np.sqrt(kinship)
    return np.where(shared, rng.permutation(of_group)[groups], codes[order])
