"""What programs can rely on, a line for each thing: ``python -m tests.operations.surface``.

That adds today's lines to `releases/surface.txt`. Run it for each release, and never take a line out.
"""

import inspect
from pathlib import Path

import click
from pydantic import BaseModel

import dirichlens
import dirichlens_torch
from dirichlens_backend.cli import main

RELEASED = Path(__file__).with_name("releases") / "surface.txt"


def call(name, function):
    """Its name, and its parameters with the place of those that can be passed by position."""
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self":
            yield f"{name}({place}: {parameter.name})"
        elif parameter.kind == parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name})"


def python(name, thing):
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from python(f"{name}.{member}", getattr(thing, member))
    elif inspect.isclass(thing):
        yield name
        if issubclass(thing, BaseModel):
            yield from (f"{name}.{field}" for field in thing.model_fields)
        for owner in (each for each in thing.__mro__ if each.__module__.startswith("dirichlens")):
            for member, value in vars(owner).items():
                if inspect.isfunction(value) and not member.startswith("_"):
                    yield from call(f"{name}.{member}", value)
                elif isinstance(value, property) and not member.startswith("_"):
                    yield f"{name}.{member}"
    else:
        yield from call(name, thing)


def commands(name, command):
    yield name
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            yield from (f"{name} {flag}" for flag in parameter.opts + parameter.secondary_opts)
    for part in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(f"{name} {part}", command.get_command(None, part))


def routes(description):
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            yield (route := f"{method.upper()} {path}")
            queries = [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"]
            yield from (f"{route}?{name}" for name in queries)


def surface(description):
    packages = [line for each in (dirichlens, dirichlens_torch) for line in python(each.__name__, each)]
    return {*packages, *commands("dirichlens", main), *routes(description)}


if __name__ == "__main__":
    import tempfile

    from dirichlens_backend.app import create_app
    from dirichlens_store.settings import Settings
    from dirichlens_store.store import Store

    with tempfile.TemporaryDirectory() as folder:
        lines = surface(create_app(Store.open(Settings(data_dir=folder))).openapi())
    RELEASED.write_text("\n".join(sorted(lines | set(RELEASED.read_text().splitlines()))) + "\n")
