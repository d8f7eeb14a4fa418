"""What fixed topics say about documents: their shared proportions, and their words in another view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from dirichlens.arrays import Array, Floats
from dirichlens.topics.priors import Priors

_ROUNDS = 20
_CELLS_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Topics:
    """The first `shared` topics of each view are the shared ones."""

    counts: Sequence[Floats]
    """For each view, topics x words."""
    shared: int
    priors: Priors

    @classmethod
    def split(cls, of_words: Floats, vocabularies: Array, shared: int, priors: Priors) -> Self:
        return cls([part.T.copy() for part in np.split(of_words, vocabularies[1:-1])], shared, priors)

    def words(self, view: int) -> Floats:
        """Topics x words: the posterior mean of each topic's distribution."""
        return _normalised(self.counts[view] + self.priors.of_views[view, 1])

    def usual(self, view: int) -> Floats:
        """The share of the view's words that each topic holds."""
        return _normalised(self.counts[view].sum(axis=1) + 1)

    def shared_counts(self, given: Mapping[int, sparse.csr_array]) -> Floats:
        """Documents x shared topics: how many of the `given` views' words each is expected to hold."""
        words = {view: self.words(view).T.copy() for view in given}
        cells = np.sum([counts.indptr for counts in given.values()], axis=0)[:-1] * len(self.counts[0])
        parts = np.split(np.arange(len(cells)), np.flatnonzero(np.diff(cells // _CELLS_AT_ONCE)) + 1)
        return np.vstack(
            [self._settle({v: each[part] for v, each in given.items()}, words) for part in parts]
        )

    def _settle(self, given: Mapping[int, sparse.csr_array], words: Mapping[int, Floats]) -> Floats:
        """The Gibbs formula, with expected counts in place of drawn ones (CVB0; Asuncion et al. 2009)."""
        K = self.shared
        fits = {view: words[view][each.indices] for view, each in given.items()}
        chances = {view: _normalised(fits[view] * self.usual(view)) for view in given}
        owners = {view: each.tocoo().row for view, each in given.items()}
        adders = {
            view: sparse.csr_array(
                (each.data.astype(float), np.arange(each.nnz), each.indptr), (each.shape[0], each.nnz)
            )
            for view, each in given.items()
        }
        counts = {view: adders[view] @ chances[view] for view in given}
        for _ in range(_ROUNDS):
            for view, owner in owners.items():
                elsewhere = sum(
                    (counts[other][:, :K] for other in given if other != view), 0 * counts[view][:, :K]
                )
                weights = np.maximum(counts[view][owner] - chances[view], 0)
                shared, private = weights[:, :K], weights[:, K:]
                in_role = shared.sum(axis=1, keepdims=True), private.sum(axis=1, keepdims=True)
                a, _, i_s, i_p = self.priors.of_views[view]
                shared += elsewhere[owner] + self.priors.shared
                private += a
                shared *= (in_role[0] + i_s) / shared.sum(axis=1, keepdims=True)
                private *= (in_role[1] + i_p) / private.sum(axis=1, keepdims=True)
                chances[view] = _normalised(weights * fits[view])
                counts[view] = adders[view] @ chances[view]
        return np.asarray(np.sum([each[:, :K] for each in counts.values()], axis=0))

    def weights(self, view: int, shared_counts: Floats) -> Floats:
        """Documents x topics: where the words of a view that was not seen are expected to come from.

        Its shared fraction and its private topics cannot be known, and so are the usual ones.
        """
        K, usual = self.shared, self.usual(view)
        imagined = K * self.priors.shared * _normalised(usual[:K])
        private = np.broadcast_to(usual[K:], (len(shared_counts), len(usual) - K))
        return np.hstack([usual[:K].sum() * _normalised(shared_counts + imagined), private])


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def cosines(a: Floats, b: Floats) -> Floats:
    """Of each row of `a` with each of `b`. A row of zeros is like no other."""
    lengths = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
    return np.asarray(a @ b.T / np.maximum(lengths, 1e-20))


def correlations(a: Floats, b: Floats) -> Floats:
    """Of each column of `a` with each of `b`."""
    return cosines((a - a.mean(axis=0)).T, (b - b.mean(axis=0)).T)
