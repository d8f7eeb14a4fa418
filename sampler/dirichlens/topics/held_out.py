"""Predicting one view from others, on documents that the topics never saw."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse, special

from dirichlens.arrays import Array, Floats
from dirichlens.mixture.randomness import Purpose, generator
from dirichlens.results.report import Estimate
from dirichlens.topics.inference import Topics
from dirichlens.topics.options import TopicOptions
from dirichlens.topics.report import Prediction

FEWEST_DOCUMENTS = 10
_LONG_ENOUGH_TO_BE_A_COPY = 10
_STRANGERS = 4
_LINKED = 3.5
"""Standard errors."""


class Split:
    """Copies of a document share a fold, since one would give the other away."""

    def __init__(self, views: Sequence[sparse.csr_array], options: TopicOptions) -> None:
        joined = sparse.csr_array(sparse.hstack(views, format="csr"))
        joined.sort_indices()
        parts = zip(
            *(np.split(each, joined.indptr[1:-1]) for each in (joined.indices, joined.data)), strict=True
        )
        seen: dict[object, int] = {}
        keys = (
            (words.tobytes(), uses.tobytes()) if uses.sum() >= _LONG_ENOUGH_TO_BE_A_COPY else at
            for at, (words, uses) in enumerate(parts)
        )
        self.groups = np.array([seen.setdefault(key, len(seen)) for key in keys])
        self.distinct, rng = len(seen), generator(options.seed, 0, 0, Purpose.FOLDS)
        count = min(options.folds, len(seen) // 2) if len(seen) >= FEWEST_DOCUMENTS else 0
        places, order = rng.permutation(len(seen))[self.groups], rng.permutation(len(self.groups))
        self.folds = [order[places[order] % count == fold] for fold in range(count)]
        """The documents of each, in random order."""

    def others(self, fold: int) -> Array:
        return np.setdiff1d(np.arange(len(self.groups)), self.folds[fold])


def predictions(
    views: Sequence[sparse.csr_array], split: Split, fitted: Sequence[Topics]
) -> list[Prediction]:
    """Each view from all the others, and then from each other one. `fitted` has each fold's topics."""
    every = range(len(views))
    asked = [(view, tuple(other for other in every if other != view)) for view in every]
    asked += [(view, (other,)) for view in every for other in every if other != view and len(views) > 2]
    scores, sources = np.zeros((len(asked), 4, len(split.groups))), {given for _, given in asked}
    for held, topics in zip(split.folds, fitted, strict=True):
        parts = [counts[held] for counts in views]
        shared = {given: topics.shared_counts({v: parts[v] for v in given}) for given in sources}
        for at, (view, given) in enumerate(asked):
            scores[at][:, held] = _scores(topics, view, topics.weights(view, shared[given]), parts[view])
    return [
        _prediction(view, given, found, views[view].sum(axis=1), split.groups)
        for (view, given), found in zip(asked, scores, strict=True)
    ]


def _scores(topics: Topics, view: int, weights: Floats, counts: sparse.csr_array) -> Floats:
    """Each document's log probability: predicted, by two baselines, and predicted from other documents."""
    words, cells = topics.words(view), counts.tocoo()
    fits, frequencies = words.T[cells.col], topics.counts[view].sum(axis=0) + 0.5

    def score(chances: Floats) -> Floats:
        return np.asarray(np.bincount(cells.row, cells.data * np.log(chances), len(weights)))

    shifts = range(min(len(weights), 1 + _STRANGERS))
    own, *strangers = (score(np.einsum("ck,ck->c", weights[cells.row - shift], fits)) for shift in shifts)
    baselines = score(frequencies[cells.col] / frequencies.sum()), score(fits @ weights.mean(axis=0))
    return np.array([own, *baselines, np.mean(strangers, axis=0)])


def _prediction(view: int, given: Sequence[int], scores: Floats, lengths: Array, groups: Array) -> Prediction:
    own, frequencies, average, strangers = scores
    # Topics also smooth rare words, and weigh documents alike. What that gains is not sharing.
    baseline = max(frequencies, average, key=np.sum)
    link, error = _per_word(own - strangers, lengths, groups)
    mean, mcse = _per_word(own - baseline, lengths, groups)
    reach = special.stdtrit(groups.max(), 0.975) * mcse
    return Prediction(
        view=view,
        given=list(given),
        log_probability=own.sum() / lengths.sum(),
        baseline=baseline.sum() / lengths.sum(),
        gain=Estimate(mean=mean, low=mean - reach, high=mean + reach, mcse=mcse),
        linked=bool(link > max(_LINKED * error, 1e-9)),
    )


def _per_word(gains: Floats, lengths: Array, groups: Array) -> tuple[float, float]:
    """A ratio of sums, with its standard error. It is the documents that are independent, not their words."""
    mean = gains.sum() / lengths.sum()
    left = np.bincount(groups, gains - mean * lengths)
    return float(mean), float(left.std(ddof=1) * np.sqrt(len(left)) / lengths.sum())
