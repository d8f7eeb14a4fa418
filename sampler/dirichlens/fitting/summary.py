"""One partition to stand for all the draws. Only cross-tables are used, never a rows x rows matrix."""

from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array, Floats, Indices, Labels
from dirichlens.fitting.report import LabelAgreement
from dirichlens.mixture.identities import contingency, largest_overlaps

_CANDIDATES, _REFERENCES = 16, 48


class Summary(NamedTuple):
    """The most central draw."""

    chain: int
    draw: int
    labels: Labels
    """Numbered from the largest component."""
    certainty: Floats
    """For each row, the share of draws in which most of its component, by plurality, is as here."""


def evenly(count: int, most: int) -> Indices:
    """At most `most` of the indices below `count`, evenly spaced and ending with the last."""
    taken = min(count, most)
    return np.arange(1, taken + 1) * count // taken - 1


def summarise(partitions: Array) -> Summary:
    """Choose among chains x draws x rows the draw with the least expected variation of information."""
    chains, draws, rows = partitions.shape

    def spread(total: int) -> list[tuple[int, int]]:
        return [(chain, int(draw)) for chain in range(chains) for draw in evenly(draws, -(-total // chains))]

    references = [_by_size(partitions[place]) for place in spread(_REFERENCES)]

    def expected_loss(place: tuple[int, int]) -> float:
        # VI(a, b) = 2 H(a, b) - H(a) - H(b), and the references' own entropies are the same for every
        # candidate.
        labels = _by_size(partitions[place])
        joint = np.mean([_entropy(contingency(labels, other)[2]) for other in references])
        return float(2 * joint - _entropy(np.bincount(labels)))

    chain, draw = min(spread(_CANDIDATES), key=expected_loss)
    labels = _by_size(partitions[chain, draw])
    agreeing = np.zeros(rows)
    for other in partitions.reshape(-1, rows):
        agreeing += largest_overlaps(other, labels)[0][other] == labels
    return Summary(chain, draw, labels, agreeing / (chains * draws))


def _by_size(labels: Array) -> Labels:
    ranks = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    return ranks.astype(np.int32)[labels]


def _entropy(counts: Array) -> float:
    shares = counts / counts.sum()
    return float(-shares @ np.log(shares))


def label_agreement(components: Labels, labels: Array) -> LabelAgreement:
    """Compare a partition with the user's labels."""
    from sklearn import metrics

    codes = np.unique(labels, return_inverse=True)[1]
    return LabelAgreement(
        adjusted_rand=metrics.adjusted_rand_score(codes, components),
        mutual_information=metrics.adjusted_mutual_info_score(codes, components),
        purity=largest_overlaps(components, codes)[1].sum() / len(codes),
    )
