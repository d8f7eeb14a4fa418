"""Scores and their differences, in the form that findings read."""

import math
from collections.abc import Sequence

from dirichlens.findings.evidence import Contrast, Layer
from dirichlens.fitting.comparison import Scored, difference
from dirichlens.quantities import WITHOUT_LENGTH
from dirichlens.results.report import Estimate

_PLAIN = {variant: plain for plain, variant in WITHOUT_LENGTH.items()}


def unpaired(first: Estimate, second: Estimate, obstacle: str | None) -> Contrast:
    """As if the two were independent, which errs on the wide side where they are of the same examples."""
    mean = second.mean - first.mean
    return Contrast(
        mean=mean,
        low=mean - math.hypot(second.mean - second.low, first.high - first.mean),
        high=mean + math.hypot(second.high - second.mean, first.mean - first.low),
        first=first.mean,
        second=second.mean,
        obstacle=obstacle,
    )


def of_scores(first: Sequence[Scored], second: Sequence[Scored], measure: str) -> Contrast:
    """Between two sets of repeated runs, which must all have the measure."""
    found = difference(second, first, None, _PLAIN.get(measure, measure))
    obstacle = None if found.comparable else found.notices[0]
    before, after = (Layer("", [run.report for run in runs]).measures[measure] for runs in (first, second))
    loose = unpaired(before, after, obstacle)
    return loose if measure in _PLAIN else loose.model_copy(update={"low": found.low, "high": found.high})
