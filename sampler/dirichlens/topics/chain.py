"""A topic for every token, with the counts that follow from them."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from dirichlens.arrays import Array, Floats
from dirichlens.errors import InputError
from dirichlens.mixture.kernels.simd import WIDTH
from dirichlens.topics.gibbs import Counts, Room, Tokens, sweep
from dirichlens.topics.priors import Priors, Urns


def tokens_of(views: Sequence[sparse.csr_array]) -> Tokens:
    joined = sparse.csr_array(sparse.hstack(views, format="csr"))
    joined.sort_indices()
    lengths = np.column_stack([view.sum(axis=1) for view in views])
    return Tokens(
        np.repeat(joined.indices.astype(np.int32), joined.data),
        np.r_[0, np.cumsum(lengths, dtype=np.int64)],
        np.cumsum([0, *(view.shape[1] for view in views)], dtype=np.int64),
    )


def views_of(tokens: Tokens) -> Array:
    """Each token's view."""
    return np.searchsorted(tokens.vocabularies, tokens.words, side="right") - 1


class TopicChain:
    """Of its `count` topics the first `shared` are shared, and each view has the others to itself."""

    def __init__(self, tokens: Tokens, topics: Array, shared: int, count: int, priors: Priors) -> None:
        self.tokens, self.topics, self.shared, self.priors = tokens, topics.astype(np.uint8), shared, priors
        lengths = np.diff(tokens.starts)
        # The kernel checks no bounds, and a checkpoint may come from anybody's archive.
        fitting = topics.shape == tokens.words.shape and len(priors.of_views) == len(tokens.vocabularies) - 1
        if not (fitting and 0 <= shared < count <= 256 and self.topics.max(initial=0) < count):
            raise InputError("The stored chain is damaged, or is of other documents.")

        def tally(owners: Array, size: int) -> Array:
            cells = owners * np.int64(count) + self.topics
            return np.bincount(cells, minlength=size * count).astype(np.int32).reshape(size, count)

        of_documents = tally(np.repeat(np.arange(len(lengths)), lengths), len(lengths))
        of_documents = of_documents.reshape(-1, len(tokens.vocabularies) - 1, count)
        of_views = of_documents.sum(axis=0, dtype=np.int32)
        of_words = tally(tokens.words, tokens.vocabularies[-1] + WIDTH).astype(np.float64)[:-WIDTH]
        self.counts, self._room = Counts(of_words, of_views, of_documents), Room.of(shared, count)

    def sweep(self, rng: np.random.Generator) -> None:
        lots = rng.random(len(self.topics))
        sweep(self.tokens, self.topics, self.counts, self.shared, self.priors, lots, self._room)

    def fractions(self) -> Floats:
        """For each view, the share of its words that are in shared topics."""
        of_views = self.counts.of_views
        return np.asarray(of_views[:, : self.shared].sum(axis=1) / np.maximum(of_views.sum(axis=1), 1))

    def urns(self) -> Urns:
        of_words = np.split(self.counts.of_words.astype(np.int64), self.tokens.vocabularies[1:-1])
        return Urns(of_words, self.counts.of_documents, self.shared)
