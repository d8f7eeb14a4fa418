"""Form fields made from a settings class, so that forms offer exactly what the API takes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from dirichlens_frontend import form_layout
from dirichlens_frontend.wording import label

Schema = dict[str, Any]

# The form's own switches set these.
_SWITCHES = ("kind", "preset")


@dataclass(frozen=True)
class Field:
    """One control. `control` tells the template what to draw and the script how to read it."""

    name: str
    label: str
    help: str
    control: str
    value: Any
    choices: Sequence[tuple[str, str]] = ()
    placeholder: str = ""
    nullable: bool = False
    always: bool = False
    """Whether it is sent even if the user leaves it alone, since the server would not fill it in so."""


@dataclass(frozen=True)
class Form:
    """The fields that most users set, and the rest in named groups."""

    main: list[Field]
    groups: dict[str, list[Field]]


def form_for(
    settings: type[BaseModel],
    values: Mapping[str, Any] | None = None,
    *,
    main: Sequence[str] | None = None,
    always: bool = False,
) -> Form:
    """A form for `settings`, filled in with `values` or else its defaults."""
    schema = settings.model_json_schema()
    fields = {
        field.name: replace(field, always=always)
        for field in _fields(schema, schema.get("$defs", {}), values or {}, "")
    }
    if main is None:
        main = form_layout.MAIN.get(settings.__name__, list(fields)[:4])
    first = [fields.pop(name) for name in main if name in fields]
    groups: dict[str, list[Field]] = {}
    for field in fields.values():
        groups.setdefault(form_layout.group_of(field.name), []).append(field)
    return Form(first, dict(sorted(groups.items(), key=lambda group: form_layout.ORDER.index(group[0]))))


def names_in(settings: type[BaseModel]) -> set[str]:
    """The names of its settings, nested ones included."""
    schema = settings.model_json_schema()
    return {
        name for part in (schema, *schema.get("$defs", {}).values()) for name in part.get("properties", ())
    }


def _fields(schema: Schema, definitions: Schema, values: Mapping[str, Any], prefix: str) -> Iterator[Field]:
    def resolve(part: Schema) -> Schema:
        return definitions[part["$ref"].rpartition("/")[2]] if "$ref" in part else part

    for name, part in schema["properties"].items():
        if name in _SWITCHES:
            continue
        value = values.get(name, part.get("default"))
        options = [resolve(option) for option in part.get("anyOf", [part])]
        if "properties" in options[0]:
            yield from _fields(options[0], definitions, value or {}, f"{prefix}{name}.")
            continue
        nullable = {"type": "null"} in options
        control, shown, choices = _control(options[0], resolve(options[0].get("items", {})), value, nullable)
        yield Field(
            name=prefix + name,
            label=form_layout.label_of(name),
            help=" ".join(part.get("description", "").split()).replace(" null ", " empty "),
            control=control,
            value=shown,
            choices=choices,
            placeholder=form_layout.PLACEHOLDERS.get(
                name if control != "numbers" or name != "dims" else "", "automatic"
            )
            if nullable or value is None
            else "",
            nullable=nullable,
        )


def _control(
    option: Schema, item: Schema, value: Any, nullable: bool
) -> tuple[str, Any, list[tuple[str, str]]]:
    """The kind of control, its value as the template writes it, and its choices."""
    kind = option.get("type")
    if kind == "boolean" and not nullable:
        return "checkbox", value, []
    if kind == "boolean" or "enum" in option:
        return "select", json.dumps(value), _choices([None] * nullable + option.get("enum", [True, False]))
    if "enum" in item:
        return "checkboxes", [json.dumps(chosen) for chosen in value or ()], _choices(item["enum"])
    if kind == "array":
        return (
            "texts" if item.get("type") == "string" else "numbers",
            value if isinstance(value, str) else ", ".join(map(_written, value or ())),
            [],
        )
    return "text" if kind == "string" else "number", _written(value), []


def _choices(values: Sequence[Any]) -> list[tuple[str, str]]:
    return [(json.dumps(value), form_layout.CHOICES.get(value) or label(value)) for value in values]


def _written(value: Any) -> str:
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
