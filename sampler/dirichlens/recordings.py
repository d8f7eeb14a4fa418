"""What a step of a study hands on: representations to analyse, and jobs to follow their analyses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from dirichlens.arrays import Array
from dirichlens.options import FitOptions
from dirichlens.origins import Origins

Control = Literal["untrained", "input", "control"]
"""The same architecture untrained, the raw input, or any other curve that a user marked as a control."""
RAW_INPUT = "raw input"
UNSEEN_COPIES = ", unseen copies"
"""How the name of a curve ends that is scored on whole copies, beside the one that is scored on units."""


@dataclass(frozen=True)
class Point:
    """Where a representation stands in its experiment, and how it is analysed."""

    name: str
    view: Literal["examples", "neurons"]
    condition: str
    position: float
    layer: str
    options: FitOptions
    copy: int | None = None
    control: Control | None = None
    """What kind of control it is, if it is one."""


@dataclass(frozen=True)
class PlannedJob:
    kind: str
    name: str
    options: dict[str, Any]
    after: Sequence[str] = ()
    """The names of the jobs that it waits for."""
    queue: str = "gpu"
    total: float = 1


@dataclass(frozen=True)
class Recording:
    """A representation, for whoever runs the work to analyse."""

    point: Point
    values: Array
    labels: Array | None
    notices: Sequence[str] = ()
    follower: PlannedJob | None = None
    """A job that waits for the analysis."""
    handed_on: Mapping[str, bytes] = field(default_factory=dict)
    """The files that the follower starts with."""
    origins: Origins | None = None
