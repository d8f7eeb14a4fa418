"""Fit a mixture to each class, and compare them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from dirichlens.arrays import Floats
from dirichlens.classes.report import QUANTILES, ClassReport, ClassSummary, LogDensity
from dirichlens.classes.splitting import Classes, split_classes, within_class
from dirichlens.options import FitOptions
from dirichlens.results.fit import Fit
from dirichlens.results.report import Verdict

_WORST_FIRST = ("disagree", "too_short", "stable", "converged")


@dataclass(frozen=True, eq=False, repr=False)
class ClassFit:
    """A mixture for each class. Get one from `dirichlens.fit_classes`."""

    fits: dict[str, Fit]
    """Each label's mixture, in the dimensions that all classes share."""
    log_density: Floats
    """Each row's log density under its own class, or NaN where that class was left out."""
    report: ClassReport

    def __repr__(self) -> str:
        return f"<ClassFit of {len(self.fits)} classes in {self.report.dims} dimensions, {self.verdict}>"

    @property
    def divergence(self) -> Floats:
        """KL(row's class || column's class) in nats, in the order of `fits`."""
        return np.array(self.report.divergence)

    @property
    def verdict(self) -> Verdict:
        """The worst verdict among the classes."""
        return self.report.verdict

    @property
    def notices(self) -> list[str]:
        """What was done to the data, and what to beware of."""
        return self.report.notices


def fit_classes(
    X: Any, labels: Any, *, progress: bool | None = None, threads: int | None = None, **options: Any
) -> ClassFit:
    """Sample one Dirichlet-process Gaussian mixture for each label. `options` are those of `dirichlens.fit`.

    All rows are reduced together first, so that the classes' densities can be compared.
    """
    from dirichlens.mixture.fitting import fit

    settings = FitOptions.checked(**options)
    classes, own = split_classes(X, labels, settings), within_class(settings).model_dump()
    fits = []
    for index in tqdm(
        range(len(classes.names)), unit="class", disable=None if progress is None else not progress
    ):
        fits.append(fit(classes.of(index), progress=False, threads=threads, **own))
        # `fit` answers Ctrl-C by returning early, but a comparison needs every class in full.
        if fits[-1].report.sweeps < settings.sweeps and not settings.stop_when_stable:
            raise KeyboardInterrupt
    return compare(classes, fits)


def summarise(label: str, fit: Fit, log_density: Floats) -> ClassSummary:
    """One class's part of the report."""
    return ClassSummary(
        label=label,
        rows=len(log_density),
        verdict=fit.verdict,
        relative_entropy=fit.relative_entropy,
        total_correlation=fit.total_correlation,
        components=fit.components,
        log_density=LogDensity(
            mean=log_density.mean(), quantiles=np.quantile(log_density, QUANTILES).tolist()
        ),
    )


def compare(classes: Classes, fits: Sequence[Fit]) -> ClassFit:
    """Score each row under its class, and each class against every other."""
    log_density = np.full(len(classes.codes), np.nan)
    summaries = []
    for index, (label, fit) in enumerate(zip(classes.names, fits, strict=True)):
        scores = log_density[classes.codes == index] = fit.score_samples(classes.of(index))
        summaries.append(summarise(label, fit, scores))
    options = fits[0].options
    pairs = [
        [
            one.predictive.divergence(other.predictive, points=options.points, seed=options.seed)
            for other in fits
        ]
        for one in fits
    ]
    named = dict(zip(classes.names, fits, strict=True))
    worst = min(named, key=lambda label: _WORST_FIRST.index(named[label].verdict))
    cautions = [f"Class {label!r}: {notice}" for label, fit in named.items() for notice in fit.notices]
    alike = all(fit.verdict == named[worst].verdict for fit in fits)
    report = ClassReport(
        verdict=named[worst].verdict,
        advice=named[worst].advice if alike else f"Class {worst!r}: {named[worst].advice}",
        classes=summaries,
        divergence=[[pair.mean for pair in row] for row in pairs],
        divergence_mcse=[[pair.mcse for pair in row] for row in pairs],
        rows=int((classes.codes >= 0).sum()),
        dims=classes.values.shape[1],
        notices=classes.notices + cautions,
    )
    return ClassFit(named, log_density, report)
