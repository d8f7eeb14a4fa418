"""How a warm-up changes topics: by merging them, pairing them across views, and starting a view again."""

from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from dirichlens.arrays import Array, Floats
from dirichlens.topics.chain import TopicChain, views_of
from dirichlens.topics.inference import correlations

_SHARED_AT_FIRST = 0.3
"""Less than half, so that the private topics are the first to take what fills a view."""


def merged(of_words: Array, of_documents: Array, count: int) -> Array:
    """A number below `count` for each of one view's topics. The merge that costs least goes first.

    The cost is in the log likelihood of words and topics. It is near 0 for two halves of one topic, whether
    they have split its words or its documents.
    """
    cells = np.vstack([of_words, of_documents]).T.astype(np.float64, order="C")
    numbers, sizes = np.arange(len(cells)), of_words.sum(axis=0, dtype=np.float64)

    def costs_with(topic: int) -> Floats:
        used = cells[:, cells[topic] > 0]
        within = (entr(used + used[topic]) - entr(used)).sum(axis=1) - entr(used[topic]).sum()
        costs = within - (entr(sizes + sizes[topic]) - entr(sizes) - entr(sizes[topic]))
        return np.where((numbers == np.arange(len(cells))) & (numbers != topic), costs, np.inf)

    costs = np.array([costs_with(topic) for topic in range(len(cells))])
    for _ in range(len(cells) - count):
        kept, gone = divmod(int(costs.argmin()), len(cells))
        cells[kept], sizes[kept] = cells[kept] + cells[gone], sizes[kept] + sizes[gone]
        numbers[numbers == gone] = kept
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = costs_with(kept)
    return np.unique(numbers, return_inverse=True)[1]


def paired(of_documents: Array, shared: int) -> Array:
    """Views x topics: a new number for each view's own topics, such that the first `shared` go together."""
    _, views, count = of_documents.shape
    shares = (of_documents / np.maximum(of_documents.sum(axis=2, keepdims=True), 1)).reshape(
        -1, views * count
    )
    # Squared, so that a strong pair is not broken up for the sake of two weak ones.
    alike = np.maximum(correlations(shares, shares), 0).reshape(views, count, views, count) ** 2

    def around(anchor: int) -> tuple[Floats, Array]:
        order = np.array([linear_sum_assignment(alike[anchor, :, v], maximize=True)[1] for v in range(views)])
        strength = np.sum([alike[u, order[u], v, order[v]] for u, v in combinations(range(views), 2)], axis=0)
        ranks = np.argsort(-strength, kind="stable")
        return strength[ranks], order[:, ranks]

    _, order = max(map(around, range(views)), key=lambda found: found[0][:shared].sum())
    return np.argsort(order, axis=1)


def relearning(chain: TopicChain, view: int, rng: np.random.Generator) -> Array:
    """The chain's topics, with this view's drawn again as if its words said nothing."""
    of_documents, shared = chain.counts.of_documents, chain.shared
    elsewhere = np.delete(of_documents[:, :, :shared], view, axis=1).sum(axis=1) + 0.01
    private = np.full(
        (len(elsewhere), count := of_documents.shape[2] - shared), (1 - _SHARED_AT_FIRST) / count
    )
    chances = np.hstack([_SHARED_AT_FIRST * elsewhere / elsewhere.sum(axis=1, keepdims=True), private])
    uses = rng.multinomial(of_documents[:, view].sum(axis=1), chances)
    documents, drawn = np.divmod(np.repeat(np.arange(uses.size), uses.ravel()), uses.shape[1])
    topics = chain.topics.copy()
    # A document's tokens are in the order of their words, so its topics are shuffled.
    topics[views_of(chain.tokens) == view] = drawn[np.argsort(documents + rng.random(len(documents)) / 2)]
    return topics
