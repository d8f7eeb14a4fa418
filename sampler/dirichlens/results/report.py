"""What is known about an analysis, in a form that JSON can hold."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Verdict = Literal["converged", "stable", "disagree", "too_short"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Estimate(_Part):
    """A posterior mean with its uncertainty."""

    mean: float
    low: float
    """The lower end of a 95% interval that includes the spread between chains."""
    high: float
    mcse: float
    """The Monte Carlo standard error of the mean."""
    minimum: float
    maximum: float
    per_chain: list[float]


class Diagnostic(_Part):
    """How well one traced quantity mixed. A value is null where it is not defined."""

    rhat: float | None = None
    ess: float | None = None
    mcse: float | None = None
    constant: bool = False
    """Every chain stayed at, or almost always at, the same value, so R-hat and ESS would say nothing."""


class LabelAgreement(_Part):
    """How well the summary partition matches the user's labels: 0 by chance, 1 if they are the same."""

    adjusted_rand: float
    mutual_information: float
    """Adjusted for chance."""
    purity: float
    """The share of rows that carry their component's most frequent label."""


class Report(_Part):
    """The verdict and the measures, in nats."""

    verdict: Verdict
    advice: str
    relative_entropy: Estimate | None
    total_correlation: Estimate | None = None
    components: Estimate | None
    component_distribution: dict[int, float]
    diagnostics: dict[str, Diagnostic]
    label_agreement: LabelAgreement | None = None
    held_out_log_density: Estimate | None = None
    """Per row, in the modelled dimensions. Its interval and error come from the choice of rows."""
    rows: int
    dims: int
    sweeps: int
    warmup: int
    notices: list[str]
    final: bool = False
