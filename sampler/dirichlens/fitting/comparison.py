"""Whether two held-out figures differ by more than the choice of rows would explain."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from dirichlens.errors import InputError
from dirichlens.fitting.fit import Fit
from dirichlens.fitting.held_out import SPANS, HeldOut
from dirichlens.quantities import HELD_OUT
from dirichlens.results.report import Estimate

UNLIKE_ROWS = 1.25
"""Beyond this ratio of their rows, two held-out figures are not alike."""
_SHARED = 0.9
NO_FIGURE = "One of the two has no held-out figure. Analyse its rows again, with folds."


class Difference(Estimate):
    """The first figure minus the second, in nats."""

    paired: bool
    """Whether it was taken row by row."""
    notices: list[str]
    """Why the two may differ for reasons other than their rows' distributions."""

    @property
    def real(self) -> bool:
        """Whether the 95% interval leaves out 0."""
        return self.low > 0 or self.high < 0


class Scored(NamedTuple):
    """What a comparison needs of a fit."""

    held_out: HeldOut
    report: Mapping[str, Any]
    labels: object
    """Anything that is equal where the rows' labels are, or None if there are none."""

    @classmethod
    def of(cls, fit: Fit) -> Self:
        if not isinstance(fit, Fit):
            raise InputError(f"Only fits can be compared, not a {type(fit).__name__}.")
        if fit._scored is None:
            raise InputError(NO_FIGURE)
        labels = None if fit.user_labels is None else fit.user_labels.tolist()
        return cls(fit._scored, fit.report.model_dump(), labels and [str(label) for label in labels])


def compare(a: Fit, b: Fit, paired: bool | None = None, *, measure: str = HELD_OUT) -> Difference:
    """The held-out relative entropy of fit `a` minus that of `b`, with a 95% interval.

    Fits of the same examples, in the same order, are `paired` row by row, which narrows the interval. By
    default they are paired if they have equally many rows and no labels say otherwise; the interval holds
    even if the rows were unrelated after all. `measure` may also name a rung of the ladder.
    """
    first, second = Scored.of(a), Scored.of(b)
    return difference(first, second, paired if np.array_equal(a.rows, b.rows) else bool(paired), measure)


def difference_of_runs(a: Sequence[Scored], b: Sequence[Scored], measure: str) -> Difference:
    """Between the means of repeated runs. Their spread widens the interval, by Welch's rule."""
    pairs = [difference(a[i % len(a)], b[i % len(b)], None, measure) for i in range(max(len(a), len(b)))]
    sides = [np.array([run.held_out.measures[measure].mean for run in runs]) for runs in (a, b)]
    spreads = [(side.var(ddof=1) / len(side), len(side) - 1) for side in sides if np.ptp(side)]
    between = 0.0
    if total := sum(variance for variance, _ in spreads):
        df = total**2 / sum(variance**2 / free for variance, free in spreads)
        between = special.stdtrit(df, 0.975) * math.sqrt(total)
    mean = sides[0].mean() - sides[1].mean()
    return Difference(
        mean=mean,
        low=mean - math.hypot(between, fmean(pair.mean - pair.low for pair in pairs)),
        high=mean + math.hypot(between, fmean(pair.high - pair.mean for pair in pairs)),
        paired=all(pair.paired for pair in pairs),
        notices=list(dict.fromkeys(notice for pair in pairs for notice in pair.notices)),
    )


def difference(a: Scored, b: Scored, paired: bool | None, measure: str) -> Difference:
    if measure not in SPANS:
        raise InputError(f"Only held-out measures can be compared: {', '.join(SPANS)}. Not {measure!r}.")
    first, second = a.held_out.measure(measure), b.held_out.measure(measure)
    equally_many = len(first.per_row) == len(second.per_row)
    if paired and not equally_many:
        raise InputError(
            f"Pairing needs the same examples, but the fits have {len(first.per_row)} and "
            f"{len(second.per_row)} rows."
        )
    if paired is None:
        paired = equally_many and (a.labels is None or b.labels is None or a.labels == b.labels)
    if paired:
        # Quick runs on many rows score only some folds, and rows that one lacks would pair with nothing.
        ours, theirs = np.isfinite(first.per_row), np.isfinite(second.per_row)
        paired = bool((ours & theirs).sum() >= _SHARED * (ours | theirs).sum())
    # A figure of 0 has no rows that vary, and its interval is all that shows its doubt.
    if paired and first.mean and second.mean:
        split = min(a.held_out.split, b.held_out.split, key=lambda each: len(np.unique(each.groups)))
        by_row = split.mean_of(first.per_row - second.per_row)
        below = above = by_row.high - by_row.mean
        error = by_row.mcse
    else:
        below = math.hypot(first.mean - first.low, second.high - second.mean)
        above = math.hypot(first.high - first.mean, second.mean - second.low)
        error = math.hypot(first.mcse or 0, second.mcse or 0)
    mean, notices = first.mean - second.mean, _unlike(a.report, b.report, measure)
    return Difference(
        mean=mean, low=mean - below, high=mean + above, mcse=error, paired=paired, notices=notices
    )


def _unlike(a: Mapping[str, Any], b: Mapping[str, Any], measure: str) -> list[str]:
    notices = []
    if a["dims"] != b["dims"]:
        notices.append(f"They have {a['dims']} and {b['dims']} dimensions, and figures grow with dimensions.")
    if a.get("reduced") != b.get("reduced") and SPANS[measure][0] == 0:
        notices.append(
            "Only one was reduced to principal axes, which removes correlation. "
            'Compare "beyond_correlation", or give both the same dims.'
        )
    if max(a["rows"], b["rows"]) > UNLIKE_ROWS * min(a["rows"], b["rows"]):
        notices.append(f"They have {a['rows']} and {b['rows']} rows, and more rows reveal more structure.")
    return notices
