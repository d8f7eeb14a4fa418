"""The Jinja environment, and where the static files are."""

from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader

from dirichlens.quantities import (
    BLURS,
    COARSE,
    DIAGNOSED,
    FAMILIAR,
    FOLLOWS,
    HEADLINES,
    RUNGS,
    SUMMARISED,
    measures_in,
    quantity,
)
from dirichlens_frontend import wording
from dirichlens_frontend.sparkline import sparkline

STATIC = Path(__file__).with_name("static")

templates = Environment(
    loader=PackageLoader("dirichlens_frontend"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
templates.filters.update(
    ago=wording.ago,
    class_name=wording.class_name,
    count=wording.count,
    decimals=wording.decimals,
    duration=wording.duration,
    interval=wording.interval,
    label=wording.label,
    measure_choices=lambda names: [(name, quantity(name).label) for name in names],
    number=wording.number,
    setting=wording.setting,
    sparkline=sparkline,
)
templates.globals.update(
    plotly_version=version("plotly"),
    follows=FOLLOWS,
    quantity=quantity,
    measures_in=measures_in,
    diagnosed=DIAGNOSED,
    summarised=SUMMARISED,
    headlines=HEADLINES,
    rungs=RUNGS,
    familiar_measures=FAMILIAR,
    blurs=BLURS,
    coarse=COARSE,
)
