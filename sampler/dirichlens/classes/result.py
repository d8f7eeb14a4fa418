"""A mixture for each class, and how they compare."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dirichlens.arrays import Array, Floats, pack, unpack
from dirichlens.classes.report import QUANTILES, ClassReport, ClassSummary, LogDensity
from dirichlens.classes.splitting import Classes
from dirichlens.fitting.fit import Fit
from dirichlens.quantities import SUMMARISED
from dirichlens.results.report import Estimate, weakest
from dirichlens.results.result import Result

if TYPE_CHECKING:
    import pandas as pd

_KIND, _VERSION = "per-class fit", 1
CLASSES = "classes"
"""The file that holds the split while the analysis runs."""


def fit_name(index: int) -> str:
    return f"fits/{index}.npz"


@dataclass(frozen=True, eq=False, repr=False)
class ClassFit(Result):
    """A mixture for each class. Get one from `dirichlens.fit_classes`."""

    fits: dict[str, Fit]
    """Each label's mixture, in the dimensions that all classes share."""
    log_density: Floats
    """Each row's log density under its own class, or NaN where it or its class was left out."""
    report: ClassReport
    user_labels: Array

    def __repr__(self) -> str:
        return f"<ClassFit of {len(self.fits)} classes in {self.report.dims} dimensions, {self.verdict}>"

    @property
    def divergence(self) -> Floats:
        """KL(row's class || column's class) in nats, in the order of `fits`."""
        return np.array(self.report.divergence)

    def tables(self) -> "dict[str, pd.DataFrame]":
        """Each class's measures, each pair's divergence, and each row's log density."""
        import pandas as pd

        from dirichlens.exports.frames import measure_columns

        report, names = self.report, list(self.fits)
        classes = [
            each.model_dump(include={"label", "rows", "verdict"}) | measure_columns(each.model_dump())
            for each in report.classes
        ]
        pairs = {"label": np.repeat(names, len(names)), "other": np.tile(names, len(names))}
        pairs |= {name: np.ravel(getattr(report, name)) for name in ("divergence", "divergence_mcse")}
        rows = {"row": np.arange(len(self.log_density)), "label": self.user_labels}
        return {
            "classes": pd.DataFrame(classes),
            "divergence": pd.DataFrame(pairs),
            "log_density": pd.DataFrame(rows | {"log_density": self.log_density}),
        }

    def to_bytes(self) -> bytes:
        arrays = {"log_density": self.log_density, "user_labels": self.user_labels} | {
            str(index): np.frombuffer(fit.to_bytes(), np.uint8)
            for index, fit in enumerate(self.fits.values())
        }
        return pack(_KIND, _VERSION, {"report": self.report.model_dump(mode="json")}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        fields, arrays = unpack(_KIND, _VERSION, data)
        report = ClassReport.model_validate(fields["report"])
        fits = {each.label: Fit.from_bytes(arrays[str(i)].tobytes()) for i, each in enumerate(report.classes)}
        return cls(fits, arrays["log_density"], report, arrays["user_labels"])


def from_parts(summary: Mapping[str, Any], files: Mapping[str, bytes], labels: Array) -> ClassFit:
    """The result of an analysis that a 0.1.0 server finished, which stored it in parts."""
    report = ClassReport.model_validate(summary)
    fits = {each.label: Fit.from_bytes(files[fit_name(index)]) for index, each in enumerate(report.classes)}
    return ClassFit(fits, np.load(io.BytesIO(files["log-density.npy"])), report, labels)


def summarise_class(label: str, fit: Fit, log_density: Floats) -> ClassSummary:
    """One class's part of the report."""
    return ClassSummary(
        label=label,
        rows=len(log_density),
        verdict=fit.verdict,
        **{name: value for name, value in fit.report.measures.items() if name in SUMMARISED},
        log_density=LogDensity(
            mean=log_density.mean(), quantiles=np.quantile(log_density, QUANTILES).tolist()
        ),
    )


def compare_classes(classes: Classes, fits: Sequence[Fit], labels: Array) -> ClassFit:
    """Score each row under its class, and each class against every other."""
    log_density = np.full(len(classes.codes), np.nan)
    summaries = []
    for index, (label, fit) in enumerate(zip(classes.names, fits, strict=True)):
        scores = log_density[classes.codes == index] = fit.score_samples(classes.of(index))
        summaries.append(summarise_class(label, fit, scores))
    options = fits[0].options
    pairs = [
        [
            one.predictive.divergence(other.predictive, points=options.points, seed=options.seed)
            for other in fits
        ]
        for one in fits
    ]
    named = dict(zip(classes.names, fits, strict=True))
    worst = next(label for label in named if named[label].verdict == weakest(fit.verdict for fit in fits))
    cautions = [f"Class {label!r}: {notice}" for label, fit in named.items() for notice in fit.notices]
    alike = all(fit.verdict == named[worst].verdict for fit in fits)
    held_out = [fit.report.held_out_entropy for fit in fits if fit.report.held_out_entropy]
    report = ClassReport(
        verdict=named[worst].verdict,
        advice=named[worst].advice if alike else f"Class {worst!r}: {named[worst].advice}",
        within_class_held_out=_mean_of(held_out) if len(held_out) == len(fits) else None,
        within_class_entropy=_mean_of([fit.relative_entropy for fit in fits]),
        classes=summaries,
        divergence=[[pair.mean for pair in row] for row in pairs],
        divergence_mcse=[[pair.mcse for pair in row] for row in pairs],
        rows=int((classes.codes >= 0).sum()),
        dims=classes.values.shape[1],
        reduced=classes.reduced,
        notices=classes.notices + cautions,
    )
    return ClassFit(named, log_density, report, labels)


def _mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """The classes' errors are independent, so those of their mean add in squares."""
    low, mean, high = np.array([(each.low, each.mean, each.high) for each in estimates]).T
    below, above = (np.linalg.norm(side) / len(mean) for side in (mean - low, high - mean))
    return Estimate(mean=mean.mean(), low=mean.mean() - below, high=mean.mean() + above)
