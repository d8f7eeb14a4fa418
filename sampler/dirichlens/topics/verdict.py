"""Whether the chains agree, and what was not checked."""

from collections.abc import Sequence

import numpy as np

from dirichlens.arrays import Floats
from dirichlens.fitting.diagnostics import has_mixed
from dirichlens.results.report import Verdict
from dirichlens.topics.options import TopicOptions
from dirichlens.topics.report import TopicsReport, ViewReport
from dirichlens.topics.sharing import ENOUGH_DOCUMENTS, Evidence

_FEWEST_KEPT, _TOLERANCE = 20, 0.05
_IDLE = 0.4
"""Of the best correlation among a view's shared topics."""
_UNCHECKED = (
    "Other counts of topics were not tried, and may give other fractions: the intervals do not cover that."
)


def judge(report: TopicsReport, fractions: Floats, evidence: Evidence) -> tuple[Verdict, str]:
    """`fractions` are views x chains x kept sweeps."""
    documents, options = evidence.documents, evidence.options
    if fractions.shape[2] < _FEWEST_KEPT:
        return "too_short", (
            f"Judging needs at least {_FEWEST_KEPT} sweeps after warm-up. Let the run go on, or extend it."
        )
    if unsettled := [at for at, view in enumerate(report.views) if view.shares is None]:
        names = _names([report.views[at] for at in unsettled])
        return "too_short", (
            f"Whether anything is shared by {names} is not settled, so the fitted fraction may mean nothing. "
            f"{evidence.doubt(unsettled[0])}"
        )
    if not (sharing := [at for at, view in enumerate(report.views) if view.shares]):
        return "stable", (
            f"On {documents:,} held-out documents, no view predicts another better than word frequencies do. "
            "They share nothing that these topics can find, and the topics in the shared role mean nothing."
        )
    if options.chains == 1:
        return "too_short", "One chain cannot show whether the answer depends on its start. Run at least two."
    verdict, advice = _on_roles(report, sharing) or _on_chains(report, fractions[sharing], options)
    if apart := [view for view in report.views if not view.shares]:
        advice = f"Nothing is shared by {_names(apart)}. {advice}"
    if documents < ENOUGH_DOCUMENTS:
        return "too_short", (
            f"The views predict each other, but {documents} distinct documents are too few to tell shared "
            f"topics from private ones. Bring at least {ENOUGH_DOCUMENTS}."
        )
    return verdict, advice


def _names(views: Sequence[ViewReport]) -> str:
    return " or ".join(f"“{view.name}”" for view in views)


def _on_roles(report: TopicsReport, views: Sequence[int]) -> tuple[Verdict, str] | None:
    """A view with too few private topics borrows a shared one, and every chain may do so alike."""
    for view in views:
        own = [topic.views[view] for topic in report.shared]
        least = _IDLE * max(each.correlation or 0 for each in own)
        idle = [
            at for at, each in enumerate(own) if each.correlation is not None and each.correlation < least
        ]
        if (share := sum(own[at].share for at in idle)) > _TOLERANCE:
            return "disagree", (
                f"The views predict each other, but no other follows “{report.views[view].name}” in shared "
                f"topic {' or '.join(map(str, idle))}, so its fraction may be {share:.2f} too high. Go by "
                "the held-out gain. Run again with fewer shared topics, or more private ones."
            )
    return None


def _on_chains(report: TopicsReport, fractions: Floats, options: TopicOptions) -> tuple[Verdict, str]:
    halves = [part.mean(axis=(1, 2)) for part in np.array_split(fractions, 2, axis=2)]
    if (drift := np.abs(halves[1] - halves[0]).max()) > _TOLERANCE / 2:
        return (
            "too_short",
            f"A shared fraction is still drifting, by {drift:.2f}. Run again with a longer warm-up.",
        )
    remedy = "Try a longer warm-up, or other counts of topics."
    if (span := np.ptp(fractions.mean(axis=2), axis=1).max()) > _TOLERANCE:
        return "disagree", (
            f"The views predict each other, but the chains' shared fractions differ by {span:.2f}, so the "
            f"topics' roles depend on the start. Words that all documents use alike fit either role. "
            f"Go by the held-out gain, and by the topics that most chains found. {remedy}"
        )
    repeated = [topic for topic in report.shared if 2 * topic.chains > options.chains]
    found = f"{len(repeated)} of the {len(report.shared)} shared topics were found by most chains"
    if 2 * sum(topic.share for topic in repeated) < sum(topic.share for topic in report.shared):
        return "disagree", f"The chains' fractions agree within {span:.2f}, but only {found}. {remedy}"
    mixed = all(has_mixed(each, options.chains) for each in report.diagnostics.values())
    if mixed and all(topic.chains == options.chains for topic in (*report.shared, *report.private)):
        return (
            "converged",
            f"The chains sample the same topics, which predict held-out documents. {_UNCHECKED}",
        )
    return "stable", (
        f"The topics predict held-out documents. The chains have not mixed fully, but their fractions agree "
        f"within {max(span, 0.01):.2f}, and {found}. {_UNCHECKED}"
    )
