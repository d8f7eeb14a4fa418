"""What the work of a study is given and gives back. `run_study` and the worker run the same work."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dirichlens.arrays import Array
from dirichlens.origins import Origins
from dirichlens.steps import Step, Task
from dirichlens.studies.options import TrainedStudy
from dirichlens.studies.plan import PlannedJob, Point

if TYPE_CHECKING:
    import torch

    from dirichlens_torch.data.dataset import SplitImages

STUDY_WORK = {
    "cnn": "dirichlens_torch.training_work:CnnWork",
    "vae": "dirichlens_torch.training_work:VaeWork",
    "pooling": "dirichlens_torch.cnn.neurons:PoolingWork",
    "decoding": "dirichlens_torch.vae.grids:DecodingWork",
    "pretrained": "dirichlens_torch.pretrained.work:ProbingWork",
}
"""The `Work` for each kind of `PlannedJob`."""


def activations_name(epoch: int, layer: int) -> str:
    """The file in which a network keeps one layer, examples x units."""
    return f"activations/epoch{epoch}-layer{layer}.npy"


class FinishedJob(NamedTuple):
    options: Mapping[str, Any]
    files: Mapping[str, bytes]


@dataclass(frozen=True, kw_only=True)
class StudyTask(Task):
    earlier: Sequence[FinishedJob]
    """Of the jobs that it waited for, those that succeeded."""
    own_data: Callable[[], Path | None]
    """The user's images or text, if the study has any."""
    images: Callable[[TrainedStudy], "SplitImages"]
    datasets: Path | None = None
    device: "torch.device | None" = None
    """By default the best that the machine has."""
    serverless: bool = False
    """Then a model may be a local folder, no pictures are wanted, and only files outlast the process."""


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


@dataclass(frozen=True, kw_only=True)
class StudyStep(Step):
    done: bool = False
    recordings: Iterable[Recording] = ()
    pictures: Array | None = None
    """A small one for each example that the recordings have rows of."""
