"""Topics as a person can read them: their words, their typical documents, and how many chains found them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special
from scipy.optimize import linear_sum_assignment

from dirichlens.arrays import Floats
from dirichlens.topics.corpus import Corpus
from dirichlens.topics.inference import Topics, correlations, cosines
from dirichlens.topics.report import TopicInView, TopicReport, TypicalDocument

_WORDS, _DOCUMENTS, _LONGEST_TEXT = 8, 3, 200
_SAME = 0.9
_BREVITY = 10
"""Imagined words of other topics, so that a document of two words is not the most typical."""
_MOST_CORRELATED = 2000


def by_size(topics: Topics, of_documents: Floats) -> tuple[Topics, Floats]:
    """Within each role, the largest topic first."""
    K, sizes = topics.shared, np.array([topics.usual(view) for view in range(len(topics.counts))])
    shared = np.argsort(-sizes[:, :K].sum(axis=0), kind="stable")
    orders = np.array([np.r_[shared, K + np.argsort(-own[K:], kind="stable")] for own in sizes])
    counts = [each[order] for each, order in zip(topics.counts, orders, strict=True)]
    return replace(topics, counts=counts), np.take_along_axis(of_documents, orders[None], axis=2)


def described(
    corpus: Corpus, topics: Topics, of_documents: Floats, chains: Sequence[Topics], view: int | None
) -> list[TopicReport]:
    """The private topics of `view`, or else the shared ones."""
    K = topics.shared
    views, role = (list(range(len(corpus.views))), slice(K)) if view is None else ([view], slice(K, None))

    def joined(chain: Topics) -> Floats:
        return np.hstack([chain.counts[v][role] for v in views])

    found = np.zeros(len(own := joined(topics)), int)
    for alike in (cosines(own, joined(chain)) for chain in chains):
        found += alike[linear_sum_assignment(alike, maximize=True)] >= _SAME
    lengths, uses = of_documents[:, views].sum(axis=(1, 2)), of_documents[:, views, role].sum(axis=1)
    in_views = [_in_view(corpus.views[v].words, v, topics.counts[v])[role] for v in views]
    return [
        TopicReport(
            number=number,
            views=[each[number] for each in in_views],
            chains=max(found[number], 1),
            typical=_typical(corpus, uses[:, number], lengths),
        )
        for number in range(len(found))
    ]


def _in_view(names: Sequence[str], view: int, counts: Floats) -> list[TopicInView]:
    """A word ranks by what it adds to the topic's divergence from the view, and not by its chance."""
    shares = counts.sum(axis=1) / counts.sum()
    weights = special.rel_entr(counts, np.outer(shares, counts.sum(axis=0)))
    ranks = np.argsort(-weights, axis=1, kind="stable")[:, :_WORDS]
    return [
        TopicInView(view=view, share=share, words=[names[at] for at in best if own[at] > 0.01 * own[best[0]]])
        for share, best, own in zip(shares, ranks, weights, strict=True)
    ]


def _typical(corpus: Corpus, uses: Floats, lengths: Floats) -> list[TypicalDocument]:
    known, best = corpus.documents, np.argsort(-uses / (lengths + _BREVITY), kind="stable")[:_DOCUMENTS]
    shown = known.ids if known.texts is None else known.texts
    return [
        TypicalDocument(
            document=at,
            row=corpus.rows[at],
            source_row=known.source_rows[at],
            shown=None
            if shown is None
            else shown[at][:_LONGEST_TEXT] + "…" * (len(shown[at]) > _LONGEST_TEXT),
            share=uses[at] / lengths[at],
        )
        for at in best[uses[best] > 0]
    ]


def with_correlations(shared: Sequence[TopicReport], corpus: Corpus, topics: Topics) -> list[TopicReport]:
    """Each view is read without the others, and compared with the one that follows it best."""
    some = np.unique(np.linspace(0, len(corpus) - 1, _MOST_CORRELATED).astype(int))
    amounts = [
        topics.shared_counts({view: counts}) / np.maximum(counts.sum(axis=1), 1)[:, None]
        for view, counts in enumerate(each[some] for each in corpus.counts)
    ]
    best = [np.max([np.diag(correlations(a, b)) for b in amounts if b is not a], axis=0) for a in amounts]

    def completed(topic: TopicReport) -> list[TopicInView]:
        return [
            it.model_copy(update={"correlation": float(best[it.view][topic.number])}) for it in topic.views
        ]

    return [topic.model_copy(update={"views": completed(topic)}) for topic in shared]
