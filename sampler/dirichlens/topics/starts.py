"""A chain with its warm-up. From a random start, Gibbs leaves topics in the wrong role.

In tenths of the warm-up:

    2  Each view gets an ordinary topic model of its own, with twice the topics until they are merged.
    1  The topics that rise and fall together across the views become the shared ones.
    4  In each trial one view forgets its topics, and learns them again from the others' shared proportions.
       That finds small shared topics, which a view alone gives up to split a large one. The best is kept.
    3  Plain sampling.
"""

import numpy as np

from dirichlens.arrays import Array
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.topics.chain import TopicChain, views_of
from dirichlens.topics.gibbs import Tokens
from dirichlens.topics.matching import merged, paired, relearning
from dirichlens.topics.options import TopicOptions
from dirichlens.topics.priors import Priors

_FEWEST_TRIALS = 4


def sweeps_apart(options: TopicOptions) -> int:
    """The first sweeps, in which the views share nothing yet."""
    return 2 * (options.warmup_sweeps // 10)


class WarmedChain:
    """`state` is what `arrays` gave, or else empty."""

    def __init__(self, tokens: Tokens, number: int, options: TopicOptions, state: dict[str, Array]) -> None:
        self._tokens, self._number, self._options = tokens, number, options
        self._count, self._views = options.shared + options.private, len(tokens.vocabularies) - 1
        self._apart, trials = sweeps_apart(options), max(_FEWEST_TRIALS, self._views)
        first, length = 3 * self._apart // 2, 2 * self._apart // trials
        self._trials = [first + length * trial for trial in range(trials + 1) if length]
        """The sweep at which each starts, and last the one at which all have ended."""
        self._best = {name: state[name] for name in ("best", "score") if name in state}
        if state:
            shared, count = state["shape"].tolist()
            self.chain = TopicChain(tokens, state["topics"], shared, count, Priors.of(state["priors"]))
        else:
            self._begin(self._rng(0).integers(2 * self._count, size=len(tokens.words)), 0, 2 * self._count)

    def _rng(self, sweep: int, purpose: Purpose = Purpose.START) -> np.random.Generator:
        return generator(self._options.seed, self._number, sweep, purpose)

    def _begin(self, topics: Array, shared: int, count: int) -> None:
        self.chain = TopicChain(self._tokens, topics, shared, count, Priors.usual(self._views))

    def _renumber(self, numbers: Array, shared: int) -> None:
        self._begin(numbers[views_of(self._tokens), self.chain.topics], shared, self._count)

    def sweep(self, number: int) -> float:
        """Returns log p(words, topics | priors)."""
        if number == 2 * self._apart // 3:
            of_words, _, of_documents = self.chain.counts
            parts = enumerate(np.split(of_words, self._tokens.vocabularies[1:-1]))
            self._renumber(np.array([merged(own, of_documents[:, v], self._count) for v, own in parts]), 0)
        if number == self._apart:
            self._renumber(paired(self.chain.counts.of_documents, self._options.shared), self._options.shared)
        if number in self._trials:
            self._next_trial(number)
        chain, rng = self.chain, self._rng(number, Purpose.SWEEP)
        chain.sweep(rng)
        urns = chain.urns()
        chain.priors = urns.draw(chain.priors, rng) if chain.shared else chain.priors
        return float(urns.log_probabilities(chain.priors.flat).sum())

    def _next_trial(self, number: int) -> None:
        """Trials are compared under the same priors."""
        score = self.chain.urns().log_probabilities(Priors.usual(self._views).flat).sum()
        if score > self._best.get("score", -np.inf):
            self._best = {"best": self.chain.topics, "score": np.array(score)}
        self._begin(self._best["best"], self._options.shared, self._count)
        if number == self._trials[-1]:
            self._best = {}
        else:
            view = (self._number + self._trials.index(number)) % self._views
            self._begin(relearning(self.chain, view, self._rng(number)), self._options.shared, self._count)

    def arrays(self) -> dict[str, Array]:
        chain = self.chain
        shape = np.array([chain.shared, chain.counts.of_views.shape[1]])
        return {"topics": chain.topics, "shape": shape, "priors": chain.priors.flat} | self._best
