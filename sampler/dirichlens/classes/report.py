"""What is known about each class, in a form that JSON can hold."""

from dirichlens.fitting.report import Judged
from dirichlens.results.report import Estimate, Measured, Report, ReportPart, Verdict

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class LogDensity(ReportPart):
    """The log density of a class's examples under its own mixture."""

    mean: float
    quantiles: list[float]
    """At 5, 25, 50, 75 and 95%."""


class ClassSummary(Measured):
    """One class's mixture, with the measures that summarise one."""

    label: str
    rows: int
    verdict: Verdict
    held_out_entropy: Estimate | None = None
    relative_entropy: Estimate
    total_correlation: Estimate
    components: Estimate
    log_density: LogDensity


class ClassReport(Report):
    """The classes and how far apart they are, in nats. The verdict is the weakest among the classes."""

    judged: Judged = "chains"
    within_class_held_out: Estimate | None = None
    within_class_entropy: Estimate | None = None
    classes: list[ClassSummary]
    divergence: list[list[float]]
    """KL(row's class || column's class), between the predictives of their summary partitions."""
    divergence_mcse: list[list[float]]
    rows: int
    dims: int
    reduced: bool | None = None
