"""The Jinja environment, and where the static files are."""

from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader

from dirichlens.quantities import quantity
from dirichlens_frontend import form_layout, wording
from dirichlens_frontend.sparkline import sparkline

STATIC = Path(__file__).with_name("static")

templates = Environment(
    loader=PackageLoader("dirichlens_frontend"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
templates.filters.update(
    ago=wording.ago,
    count=wording.count,
    decimals=wording.decimals,
    duration=wording.duration,
    interval=wording.interval,
    label=wording.label,
    number=wording.number,
    setting=wording.setting,
    sparkline=sparkline,
)
templates.globals.update(plotly_version=version("plotly"), quantity=quantity, about=form_layout.about)
