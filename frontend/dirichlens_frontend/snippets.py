"""Python and curl commands that repeat what a page shows."""

import json
import shlex
from collections.abc import Mapping
from pprint import pformat
from typing import Any

from pydantic import BaseModel


def chosen(settings: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    """The fewest of `values` that give the same settings, and the seed."""
    defaults = settings.model_construct().model_dump(mode="json")
    if values.get("preset"):
        defaults = settings.model_validate({"preset": values["preset"]}).model_dump(mode="json") | {
            "preset": None
        }
    return {
        name: value for name, value in values.items() if name == "seed" or value != defaults.get(name, ())
    }


def for_analysis(
    server: str, analysis_id: str, inputs: list[str], options: Mapping[str, Any]
) -> dict[str, str]:
    source = inputs[0] if len(inputs) == 1 else inputs
    arguments = ", ".join([repr(source), *(f"{name}={value!r}" for name, value in options.items())])
    body = {"representation_id" if len(inputs) == 1 else "representation_ids": source, **options}
    return {
        "Python": _python(
            server,
            f"analysis = client.analysis({analysis_id!r})\nprint(analysis.info)",
            f"again = client.submit({arguments})",
        ),
        "curl": _curl(server, f"analyses/{analysis_id}", "analyses", body),
    }


def for_experiment(server: str, experiment_id: str, study: Mapping[str, Any] | None) -> dict[str, str]:
    again = f"again = client.study(\n{pformat(study, indent=4, sort_dicts=False)}\n)" if study else None
    return {
        "Python": _python(
            server, f"curves = client.experiment({experiment_id!r}).curves()\nprint(curves)", again
        ),
        "curl": _curl(server, f"experiments/{experiment_id}/curves", "studies", study),
    }


def _python(server: str, fetch: str, again: str | None) -> str:
    code = f"import dirichlens as dl\n\nclient = dl.Client({server!r})\n{fetch}"
    return f"{code}\n\n# Run it again\n{again}" if again else code


def _curl(server: str, fetch: str, submit: str, body: Mapping[str, Any] | None) -> str:
    command = f"curl {shlex.quote(f'{server}/api/v1/{fetch}')}"
    if not body:
        return command
    return (
        f"{command}\n\n# Run it again\ncurl {shlex.quote(f'{server}/api/v1/{submit}')} \\\n"
        f"  -H 'Content-Type: application/json' \\\n  -d {shlex.quote(json.dumps(body))}"
    )
