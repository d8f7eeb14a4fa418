"""The kinds of analysis. The API, the pages, the exports and the workers know them only from this list."""

from collections.abc import Mapping
from typing import Any

from dirichlens.errors import InputError
from dirichlens_store.kinds import alignment, gp, mixture, sensitivity, topics
from dirichlens_store.kinds.declaration import AnalysisKind

DEFAULT_KIND = mixture.MIXTURE.name
KINDS: dict[str, AnalysisKind[Any]] = {
    kind.name: kind
    for kind in (
        *(mixture.MIXTURE, mixture.CLASSES, sensitivity.SENSITIVITY),
        *(gp.LATENT, gp.SHARED, gp.GROUPS, topics.TOPICS, alignment.ALIGNMENT),
    )
}
"""In the order of the dashboard's menus."""


def kind_named(name: str) -> AnalysisKind[Any]:
    if name not in KINDS:
        raise InputError(f"There is no kind of analysis {name!r}. The kinds are {', '.join(KINDS)}.")
    return KINDS[name]


def full_options(kind: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """A job's options, with what it does about those that came after it was stored."""
    return KINDS[kind].options.checked(**stored).model_dump(mode="json") if kind in KINDS else dict(stored)
