"""What an alignment says about each curve, and how far that can be trusted."""

from collections.abc import Sequence
from typing import Literal

from dirichlens.arrays import Floats
from dirichlens.gp.verdict import judge
from dirichlens.results.report import Estimate, Report, ReportPart, Verdict

Relation = Literal["shared", "monotone", "unrelated"]
CONVINCING = 3.0
"""Nats of evidence, or odds of 20 to 1, from which two curves count as having a shape in common."""
# Independent curves with few peaks have been seen to reach nearly this much.
_BEYOND_CHANCE = 7.0
LEAST_STEPS, _WINDOW = 60, 15
# Nats that the bound may gain from one window to the next, for the climb to count as over.
_LEVEL = 1.0


class Match(ReportPart):
    position: float
    reference: Estimate
    """The position on the reference that it corresponds to."""


class Comparison(ReportPart):
    """One curve against the reference."""

    name: str
    relation: Relation
    """Only for "shared" do the data fix the alignment. Any two "monotone" curves can be made to match."""
    evidence: float
    """The log Bayes factor, in nats, of one shape for both against a shape for each."""
    pace: Estimate
    """How far the reference moves while this curve moves by 1, on average."""
    matches: list[Match]
    """At each of its points, or at a dozen of them."""


class AlignmentReport(Report):
    """Its verdict is about the finding, which may be that the curves have nothing in common."""

    reference: str
    comparisons: list[Comparison]
    """Of the second curve, the third, and so on."""
    bound: list[float]
    """Each restart's estimate of the log evidence of the standardised curves, in nats per point."""
    best: int
    agreeing: list[bool]
    """Whether each restart's alignments lie within the bands of the best one's."""
    steps: int


def relation(evidence: float, both_turn: bool) -> Relation:
    return "unrelated" if evidence < CONVINCING else "shared" if both_turn else "monotone"


def still_climbing(bounds: Floats, evidence: float = CONVINCING) -> bool:
    """From one fit's sampled bound at each step, in nats.

    With less `evidence` than convinces, a climb counts only if a few more windows of it would close the gap.
    """
    if len(bounds) < LEAST_STEPS:
        return True
    earlier, later = bounds[-2 * _WINDOW :].reshape(2, -1)
    error = (later.var() * 2 / _WINDOW) ** 0.5
    return bool(later.mean() - earlier.mean() > max(_LEVEL, (CONVINCING - evidence) / 4) + 2 * error)


def conclude(
    comparisons: Sequence[Comparison], climbing: bool, agreeing: Sequence[bool], unresolved: Sequence[str]
) -> tuple[Verdict, str]:
    """The verdict and the advice. `unresolved` names the curves with finer detail than the fit followed."""

    def named(wanted: Relation) -> str:
        return ", ".join(repr(each.name) for each in comparisons if each.relation == wanted)

    shared, monotone, unrelated = named("shared"), named("monotone"), named("unrelated")
    verdict, advice = judge(climbing, agreeing, "the alignment" if shared or monotone else "this")
    findings = []
    if unrelated and not (climbing or unresolved):
        findings.append(
            f"Nothing in common with the reference was found for {unrelated}: the match is no better than "
            "bending and stretching would give by chance. With few points, a real likeness can be missed."
        )
    weak = [it.name for it in comparisons if it.relation == "shared" and it.evidence < _BEYOND_CHANCE]
    if weak and not climbing:
        verdict = "too_short" if verdict != "disagree" else verdict
        findings.append(
            f"Take the match of {', '.join(map(repr, weak))} as a hint: "
            "curves with few peaks can look this alike by chance."
        )
    if monotone and not climbing:
        verdict = "too_short" if verdict != "disagree" else verdict
        findings.append(
            f"{monotone} and the reference run the same way, but one of them has no clear peak or trough. "
            "Any such curves can be made to match, so the alignment rests on the prior: do not rely on it."
        )
    if unresolved:
        verdict = "too_short" if verdict != "disagree" else verdict
        findings.append(
            f"The fit takes some of the shape of {', '.join(map(repr, unresolved))} for noise. "
            "Raise inducing, or align a shorter stretch."
        )
    return verdict, " ".join([*findings, advice])
