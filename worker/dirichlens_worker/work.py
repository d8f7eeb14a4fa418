"""What a kind of job is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from sqlalchemy.orm import Session

from dirichlens_store import artifacts
from dirichlens_store.store import Store
from dirichlens_store.tables import Job, Representation


@dataclass
class Context:
    """A job as its worker sees it."""

    id: str
    experiment_id: str | None
    options: dict[str, Any]
    inputs: list[Representation]
    prerequisites: list[Job]
    checkpoint: bytes | None
    """Where to start from, or None at the very beginning."""
    store: Store
    threads: int = 1
    """The cores that are this job's. The number can change between steps."""
    cancelled: bool = False
    """If so, the next step is the last, and only makes a result of the work so far."""


@dataclass(frozen=True)
class Output:
    content: bytes | str
    """The bytes, or the key of a blob that is already stored."""
    media_type: str = artifacts.BINARY


@dataclass(frozen=True, kw_only=True)
class Commit:
    """The outcome of some work. It is committed whole or not at all; a None leaves things as they were."""

    done: bool = False
    checkpoint: bytes | None = None
    completed: float | None = None
    total: float | None = None
    stage: str | None = None
    summary: Mapping[str, Any] | None = None
    headline: float | None = None
    """The one number that stands for an analysis on its experiment's small curve."""
    progress: Sequence[tuple[str, dict[str, Any]]] = ()
    artifacts: Mapping[str, Output | None] = field(default_factory=dict)
    """Files to add or replace. None removes one."""
    then: Callable[[Session], Mapping[str, Any] | None] | None = None
    """Further writes for the same transaction. What it returns is merged into the summary."""
    overlap: bool = False
    """Lets the next step run while this one is committed. It must not read or change what this one holds."""


class JobWork(Protocol):
    def advance(self, seconds: float) -> Commit:
        """Work for about `seconds`."""
