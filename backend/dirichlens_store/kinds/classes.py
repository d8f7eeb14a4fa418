"""One mixture for each label, as a kind of analysis."""

from collections.abc import Sequence

from dirichlens.errors import InputError
from dirichlens.options import FitOptions
from dirichlens_store.kinds import AnalysisKind, mixture
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Representation

LOG_DENSITY = "log-density.npy"
"""The artifact with each row's log density under its own class."""


def check(options: FitOptions, inputs: Sequence[Representation], settings: Settings) -> None:
    if inputs[0].labels_key is None:
        raise InputError(f"A per-class analysis needs labels, and {inputs[0].name} has none.")
    mixture.check(options, inputs, settings)


KIND = AnalysisKind(
    name="classes",
    options=FitOptions,
    total=lambda options: options.sweeps,
    check=check,
    memory=mixture.memory,
)
