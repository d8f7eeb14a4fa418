"""Lets `help` and notebooks show the settings that a function takes as `**options`."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from dirichlens.options import Options

Documented = TypeVar("Documented", bound=Callable[..., Any])


def takes(options: type[Options]) -> Callable[[Documented], Documented]:
    """Put the fields of `options` in a function's signature and docstring.

    Editors read the source instead, so the function also unpacks a `TypedDict` of the same fields.
    """

    def document(function: Documented) -> Documented:
        signature, fields = inspect.signature(function), options.model_fields.items()
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=it.default, annotation=it.annotation
            )
            for name, it in fields
        ]
        function.__dict__["__signature__"] = signature.replace(parameters=own + added)
        described = "".join(f"\n{name}: {it.description}" for name, it in fields)
        function.__doc__ = f"{inspect.getdoc(function)}\n{described}"
        return function

    return document
