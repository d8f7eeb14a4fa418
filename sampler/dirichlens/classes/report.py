"""What is known about each class, in a form that JSON can hold."""

from pydantic import BaseModel, ConfigDict

from dirichlens.results.report import Estimate, Verdict

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class LogDensity(_Part):
    """The log density of a class's examples under its own mixture."""

    mean: float
    quantiles: list[float]
    """At 5, 25, 50, 75 and 95%."""


class ClassSummary(_Part):
    """One class's mixture."""

    label: str
    rows: int
    verdict: Verdict
    relative_entropy: Estimate
    total_correlation: Estimate
    components: Estimate
    log_density: LogDensity


class ClassReport(_Part):
    """The classes and how far apart they are, in nats."""

    verdict: Verdict
    """The worst among the classes."""
    advice: str
    classes: list[ClassSummary]
    divergence: list[list[float]]
    """KL(row's class || column's class), between the predictives of their summary partitions."""
    divergence_mcse: list[list[float]]
    rows: int
    dims: int
    notices: list[str]
