"""The Jinja environment, and where the static files are."""

from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader

from dirichlens_frontend import wording

STATIC = Path(__file__).with_name("static")

templates = Environment(
    loader=PackageLoader("dirichlens_frontend"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
templates.filters.update(
    number=wording.number, count=wording.count, duration=wording.duration, label=wording.label
)
templates.globals["plotly_version"] = version("plotly")
