"""The concentrations of the model's Dirichlet and Beta priors, and the Metropolis step that samples them.

Fixed ones pull every shared fraction towards a half, by far more than its interval shows.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln

from dirichlens.arrays import Array, Floats

SPREAD = 1.5
"""Of each concentration's logarithm, which is normal around that of `Priors.usual`."""
_PROPOSALS = 4
_STEPS = np.log([0.02, 0.5])
"""The range of a proposal's size. What suits depends on the amount of data, so it is drawn."""


class Priors(NamedTuple):
    shared: float
    """a, for the shared topics."""
    of_views: Floats
    """Views x 4: a for the private topics, b, i_s and i_p."""

    @classmethod
    def usual(cls, views: int) -> Self:
        return cls(0.3, np.tile([0.3, 0.05, 1.0, 1.0], (views, 1)))

    @classmethod
    def of(cls, flat: Floats) -> Self:
        return cls(float(flat[0]), flat[1:].reshape(-1, 4))

    @property
    def flat(self) -> Floats:
        return np.append(self.shared, self.of_views)


class Urns:
    """log p(words, topics | priors), as a sum over urns that have no concentration in common.

    An urn is a matrix of counts. It adds log Γ(c + n) / Γ(c) for each cell, less that of each row's sums.
    The urns are the shared topics', and then each view's private topics', words' and roles'.
    """

    def __init__(self, of_words: Sequence[Array], of_documents: Array, shared: int) -> None:
        views = len(of_words)
        self._of_priors = np.r_[0, 1 + (3 * np.arange(views)[:, None] + [0, 1, 2, 2]).ravel()]
        """Each concentration's urn."""
        unit, factors = np.eye(len(self._of_priors)), []

        def add(prior: int, counts: Array, sums: Array) -> None:
            factors.extend([(unit[prior], 1, counts), (counts.shape[1] * unit[prior], -1, sums)])

        in_shared, in_private = of_documents[:, :, :shared], of_documents[:, :, shared:]
        roles = np.einsum("dvk->vd", in_shared), np.einsum("dvk->vd", in_private)
        add(0, np.einsum("dvk->dk", in_shared), roles[0].sum(axis=0))
        for view, first in enumerate(range(1, len(unit), 4)):
            add(first, in_private[:, view], roles[1][view])
            add(first + 1, of_words[view].T, np.einsum("wk->k", of_words[view]))
            if shared:
                i_s, i_p = unit[first + 2 : first + 4]
                factors += [(i_s, 1, roles[0][view]), (i_p, 1, roles[1][view])]
                factors += [(i_s + i_p, -1, roles[0][view] + roles[1][view])]

        tallies = [_tally(counts) for _, _, counts in factors]
        self._mixes = np.array([mix for mix, _, _ in factors])
        self._factors = np.repeat(np.arange(len(factors)), [len(counts) for counts, _ in tallies])
        self._counts, times = map(np.concatenate, zip(*tallies, strict=True))
        self._times = times * np.array([sign for _, sign, _ in factors])[self._factors]
        self._urns = self._of_priors[self._mixes.argmax(axis=1)][self._factors]

    def log_probabilities(self, flat: Floats) -> Floats:
        """Of each urn."""
        starts = (self._mixes * flat).sum(axis=1)
        terms = gammaln(self._counts + starts[self._factors]) - gammaln(starts)[self._factors]
        return np.asarray(np.bincount(self._urns, self._times * terms, self._of_priors[-1] + 1))

    def draw(self, priors: Priors, rng: np.random.Generator) -> Priors:
        """A random walk on the logarithms, which every urn accepts or refuses on its own."""
        centre, urns = np.log(Priors.usual(len(priors.of_views)).flat), self._of_priors

        def density(logs: Floats) -> Floats:
            return self.log_probabilities(np.exp(logs)) - np.bincount(
                urns, ((logs - centre) / SPREAD) ** 2 / 2
            )

        now = density(logs := np.log(priors.flat))
        shape = (_PROPOSALS, len(now))
        # The data fix the ratio of i_s to i_p far better than their sum, so they also move together.
        steps = rng.normal(size=shape)[:, urns] + rng.normal(size=(_PROPOSALS, len(urns))) / 2
        steps *= np.exp(rng.uniform(_STEPS[0], _STEPS[1], shape))[:, urns]
        for step, slack in zip(steps, rng.exponential(size=shape), strict=True):
            proposed = density(logs + step)
            taken = proposed + slack > now
            logs, now = logs + step * taken[urns], np.where(taken, proposed, now)
        return Priors.of(np.exp(logs))


def _tally(counts: Array) -> tuple[Array, Array]:
    """The counts above 0, and how often each occurs. Few are distinct, and Γ is dear."""
    counts = counts.ravel(order="K")
    if counts.max(initial=0) >= len(counts):
        counts = counts[counts > 0]
        return counts, np.ones(len(counts))
    times = np.bincount(counts)
    found = times[1:].nonzero()[0] + 1
    return found, times[found]
