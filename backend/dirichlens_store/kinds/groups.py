"""The groups of a layer's units, as a kind of analysis."""

from collections.abc import Sequence

from dirichlens.gp.inputs import check_units
from dirichlens.gp.options import GroupOptions
from dirichlens_store.kinds import AnalysisKind, _gp
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Representation


def check(options: GroupOptions, inputs: Sequence[Representation], settings: Settings) -> None:
    check_units(inputs[0].name, inputs[0].columns, inputs[0].view)
    _gp.check_rows(options, inputs, settings)


KIND = AnalysisKind(
    name="groups",
    options=GroupOptions,
    total=lambda options: options.steps,
    queue="gpu",
    check=check,
    memory=lambda options, inputs: _gp.memory(options, inputs, options.truncation, inputs[0].columns),
    extend=_gp.extend,
)
