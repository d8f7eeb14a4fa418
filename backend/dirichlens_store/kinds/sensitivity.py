"""The held-out score against rows and dimensions."""

from collections.abc import Sequence

from dirichlens import figures
from dirichlens.options import FitOptions
from dirichlens.sensitivity.options import SHARES, SensitivityOptions
from dirichlens_store.kinds.declaration import AnalysisKind, Panel
from dirichlens_store.kinds.mixture import MIXTURE
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Representation


def _widest(options: SensitivityOptions) -> FitOptions:
    return options.for_mixture(max(options.dims or (0,))).model_copy(update={"chains": 1, "sweeps": 1})


def _check(options: SensitivityOptions, inputs: Sequence[Representation], settings: Settings) -> None:
    MIXTURE.check(_widest(options), inputs, settings)


SENSITIVITY: AnalysisKind[SensitivityOptions] = AnalysisKind(
    name="sensitivity",
    title="Sensitivity",
    purpose="Whether more rows, or other dimensions, would change the score.",
    options=SensitivityOptions,
    check=_check,
    work="dirichlens.sensitivity.work:SensitivityWork",
    memory=lambda options, inputs: MIXTURE.memory(_widest(options), inputs),
    unit="point",
    total=lambda options: len(SHARES) * (len(options.dims or ()) or 3),
    tables=("sensitivity",),
    panels=(
        Panel(
            "The score against rows and dimensions",
            "A curve that still climbs at its right end would climb further with more rows.",
            lambda result: figures.sensitivity_figure(result),
        ),
    ),
    page="analyses/sensitivity.html",
)
