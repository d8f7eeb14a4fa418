"""Finding the modules that hold routes and middleware."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType


def modules(package: str) -> Iterator[ModuleType]:
    """Import each module of `package` whose name has no leading underscore, in order of name."""
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if not found.name.startswith("_"):
            yield importlib.import_module(f"{package}.{found.name}")
