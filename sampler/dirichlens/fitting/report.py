"""What is known about a mixture analysis."""

from dirichlens.results.report import Estimate, Report, ReportPart


class Diagnostic(ReportPart):
    """How well one traced quantity mixed. A value is null where it is not defined."""

    rhat: float | None = None
    ess: float | None = None
    mcse: float | None = None
    constant: bool = False
    """Every chain stayed at, or almost always at, the same value, so R-hat and ESS would say nothing."""


class LabelAgreement(ReportPart):
    """How well the summary partition matches the user's labels: 0 by chance, 1 if they are the same."""

    adjusted_rand: float
    mutual_information: float
    """Adjusted for chance."""
    purity: float
    """The share of rows that carry their component's most frequent label."""


class FitReport(Report):
    """The verdict and the measures, in nats."""

    relative_entropy: Estimate | None
    total_correlation: Estimate | None = None
    components: Estimate | None
    component_distribution: dict[int, float]
    diagnostics: dict[str, Diagnostic]
    label_agreement: LabelAgreement | None = None
    label_names: list[str] | None = None
    """The user's labels as the figures name them, with rare ones pooled."""
    held_out_log_density: Estimate | None = None
    """Per row, in the modelled dimensions. Its interval and error come from the choice of rows."""
    rows: int
    dims: int
    sweeps: int
    warmup: int
    final: bool = False
