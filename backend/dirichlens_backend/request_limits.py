"""The limits that hold in every request to the API, wherever a field states no lower one of its own.

They apply to requests alone, so what was stored under other limits still opens. Lists in a query, and all
fields of a JSON body, state their own limits.
"""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import ConfigDict

LONGEST_TEXT = 1000
# Starlette's parser refuses a form with more fields than this, or more files.
_MOST_IN_FORM = 1000

FORM = ConfigDict(str_max_length=LONGEST_TEXT)
"""The configuration of a form's model, whose fields may come from the library."""


async def check_parameters(request: Request) -> None:
    given = {"path": request.path_params.items(), "query": request.query_params.multi_items()}
    too_long = [
        {
            "type": "string_too_long",
            "loc": (place, name),
            "msg": f"This may have at most {LONGEST_TEXT} characters",
        }
        for place, parameters in given.items()
        for name, value in parameters
        if len(value) > LONGEST_TEXT
    ]
    if too_long:
        raise RequestValidationError(too_long)


def install(app: FastAPI) -> None:
    """State these limits in the OpenAPI description."""
    generate = app.openapi
    app.openapi = lambda: _describe(generate())  # type: ignore[method-assign]


def _describe(description: dict[str, Any]) -> dict[str, Any]:
    for operation in (each for path in description["paths"].values() for each in path.values()):
        for parameter in operation.get("parameters", ()):
            if parameter["in"] in ("path", "query"):
                _limit(parameter["schema"], {"string": ("maxLength", LONGEST_TEXT)})
        if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
            model = description["components"]["schemas"][form["schema"]["$ref"].rpartition("/")[2]]
            for field in model["properties"].values():
                _limit(field, {"string": ("maxLength", LONGEST_TEXT), "array": ("maxItems", _MOST_IN_FORM)})
    return description


def _limit(schema: dict[str, Any], limits: dict[str, tuple[str, int]]) -> None:
    if schema.get("type") in limits and not schema.keys() & {"enum", "const", "contentMediaType"}:
        schema.setdefault(*limits[schema["type"]])
    for part in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
        _limit(part, limits)
