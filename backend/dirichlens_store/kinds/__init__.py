"""The kinds of analysis. Each module here defines a `KIND`; its work is the job module of the same name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

from dirichlens.errors import InputError
from dirichlens.options import Options
from dirichlens_store.discovery import modules
from dirichlens_store.settings import Settings
from dirichlens_store.tables import Representation

KindOptions = TypeVar("KindOptions", bound=Options)


@dataclass(frozen=True, kw_only=True)
class AnalysisKind(Generic[KindOptions]):
    """What the API must know about a kind of analysis without running it."""

    name: str
    options: type[KindOptions]
    total: Callable[[KindOptions], float]
    """The amount of work, in the unit in which the job reports its progress."""
    inputs: tuple[int, int] = (1, 1)
    """The fewest and the most representations that it takes."""
    queue: str = "cpu"
    check: Callable[[KindOptions, Sequence[Representation], Settings], None] = lambda *_: None
    """Raises `InputError` for a request that could only fail, or that is beyond a limit."""
    memory: Callable[[KindOptions, Sequence[Representation]], float] = lambda *_: 0
    """An estimate of the bytes that it needs."""
    extend: Callable[[KindOptions, int], KindOptions] | None = None
    """The options for that much more work, if it can go on from its last checkpoint."""
    stops_early: bool = False
    """Whether it can be done short of its total, in which case an extension counts from where it stopped."""


@cache
def every_kind() -> dict[str, AnalysisKind[Any]]:
    return {module.KIND.name: module.KIND for module in modules(__name__) if hasattr(module, "KIND")}


def kind_named(name: str) -> AnalysisKind[Any]:
    if name not in every_kind():
        raise InputError(f"There is no kind of analysis {name!r}. The kinds are {', '.join(every_kind())}.")
    return every_kind()[name]
