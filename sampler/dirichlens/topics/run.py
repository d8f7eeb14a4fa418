"""The chains of a topic model, and beside them, until the warm-up ends, one for each fold."""

import time
from functools import partial

import numpy as np

from dirichlens.arrays import Array, Floats, pack, unpack
from dirichlens.fitting.threads import mapping
from dirichlens.topics.chain import TopicChain, tokens_of
from dirichlens.topics.corpus import Corpus
from dirichlens.topics.held_out import Split, predictions
from dirichlens.topics.inference import Topics
from dirichlens.topics.options import TopicOptions
from dirichlens.topics.priors import Priors
from dirichlens.topics.report import LOG_JOINT, Prediction, fraction_trace
from dirichlens.topics.starts import WarmedChain, sweeps_apart

_KIND, _VERSION = "run of a topic model", 1
_THINNING = 5
_FIRST_FOLD = 1000
"""The number of its chain, so that the held-out scores do not depend on the count of chains."""


class Run:
    def __init__(self, corpus: Corpus, options: TopicOptions, checkpoint: bytes | None = None) -> None:
        self.corpus, self.options, self.warmup = corpus, options, options.warmup_sweeps
        self.split, self._tokens = Split(corpus.counts, options), tokens_of(corpus.counts)
        fields, arrays = ({}, {}) if checkpoint is None else unpack(_KIND, _VERSION, checkpoint)
        self.names = [LOG_JOINT, *map(fraction_trace, range(len(corpus.views)))]
        self._trace = arrays.get("trace", np.empty((len(self.names), options.chains, 0)))
        self.predictions = [Prediction.model_validate(each) for each in fields.get("predictions", ())]

        tokens = dict.fromkeys(range(options.chains), self._tokens)
        for fold in range(len(self.split.folds) if self.done < self.warmup else 0):
            tokens[_FIRST_FOLD + fold] = tokens_of([each[self.split.others(fold)] for each in corpus.counts])
        self._chains: dict[int, WarmedChain] = {}
        for number, own in tokens.items():
            state = {
                name.partition(":")[2]: it for name, it in arrays.items() if name.startswith(f"{number}:")
            }
            self._chains[number] = WarmedChain(own, number, options, state)

        count, views = options.shared + options.private, len(corpus.views)
        shapes = {
            "of_words": (self._tokens.vocabularies[-1], count),
            "of_documents": (len(corpus), views, count),
            "priors": Priors.usual(views).flat.shape,
        }
        self._sums = {name: arrays.get(name, np.zeros((options.chains, *it))) for name, it in shapes.items()}
        """For each chain, over the thinned sweeps after warm-up."""

    @property
    def done(self) -> int:
        return int(self._trace.shape[2])

    @property
    def paired(self) -> bool:
        """Whether there are shared topics yet."""
        return self.done > sweeps_apart(self.options)

    @property
    def trace(self) -> dict[str, Floats]:
        """Chains x sweeps of each."""
        return dict(zip(self.names, self._trace, strict=True))

    def advance(self, seconds: float, threads: int) -> None:
        """At least one sweep."""
        deadline, added = time.monotonic() + seconds, []
        with mapping(self._tokens.words, threads) as spread:
            for sweep in range(self.done, self.options.sweeps):
                added.append(list(spread(partial(self._sweep, sweep), self._chains))[: self.options.chains])
                if sweep + 1 == self.warmup and self.split.folds:
                    self._score()
                if time.monotonic() > deadline:
                    break
        self._trace = np.concatenate([self._trace, np.transpose(added)], axis=2)

    def _sweep(self, sweep: int, number: int) -> list[float]:
        log_joint = self._chains[number].sweep(sweep)
        if number >= _FIRST_FOLD:
            return []
        chain = self._chains[number].chain
        if sweep >= self.warmup and (sweep - self.warmup) % _THINNING == 0:
            for name, part in _parts(chain).items():
                self._sums[name][number] += part
        return [log_joint, *chain.fractions()]

    def _score(self) -> None:
        chains = [self._chains.pop(_FIRST_FOLD + fold).chain for fold in range(len(self.split.folds))]
        fitted = [self._topics(_parts(chain)) for chain in chains]
        self.predictions = predictions(self.corpus.counts, self.split, fitted)

    def _topics(self, parts: dict[str, Array]) -> Topics:
        priors = Priors.of(parts["priors"])
        return Topics.split(parts["of_words"], self._tokens.vocabularies, self.options.shared, priors)

    def averaged(self, chain: int) -> tuple[Topics, Floats]:
        """A chain's topics, and its documents x views x topics of counts. During warm-up, as they are now."""
        parts = _parts(self._chains[chain].chain)
        if (draws := -((self.warmup - self.done) // _THINNING)) > 0:
            parts = {name: sums[chain] / draws for name, sums in self._sums.items()}
        return self._topics(parts), parts["of_documents"].astype(np.float64)

    def checkpoint(self) -> bytes:
        arrays: dict[str, Array] = {"trace": self._trace}
        if self.done > self.warmup:
            arrays |= self._sums
        for number, chain in self._chains.items():
            arrays |= {f"{number}:{name}": array for name, array in chain.arrays().items()}
        return pack(
            _KIND, _VERSION, {"predictions": [each.model_dump() for each in self.predictions]}, arrays
        )


def _parts(chain: TopicChain) -> dict[str, Array]:
    """What is averaged."""
    of_words, _, of_documents = chain.counts
    return {"of_words": of_words, "of_documents": of_documents, "priors": chain.priors.flat}
