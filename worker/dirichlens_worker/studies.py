"""What the jobs of a study share: its data, its device, and training in steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import torch
from sqlalchemy.orm import Session

from dirichlens.arrays import Array
from dirichlens.studies.options import TrainedStudy
from dirichlens_store import representations
from dirichlens_store.errors import NotFound
from dirichlens_store.studies import OWN_DATA, TRAINING
from dirichlens_torch.data.dataset import SplitImages
from dirichlens_torch.data.pictures import thumbnails
from dirichlens_torch.data.sources import study_data
from dirichlens_torch.device import default_device
from dirichlens_torch.training import NetworkTraining
from dirichlens_worker.work import Commit, Context, Output

Recorded = dict[tuple[int, int], Array]
Outcome = tuple[dict[str, Output | None], Callable[[Session], None] | None]

# Networks take turns on a worker, and those of one study should not each load its data again.
_last_data: dict[str | None, SplitImages] = {}


def own_data(job: Context) -> Path | None:
    """The user's uploaded images or text, if the study has any."""
    try:
        return job.artifact_path(OWN_DATA)
    except NotFound:
        return None


def device_for(job: Context) -> torch.device:
    """The device, with PyTorch held to the job's share of the cores."""
    torch.set_num_threads(job.threads)
    return default_device()


def data_for(job: Context, study: TrainedStudy) -> SplitImages:
    if job.experiment_id not in _last_data:
        _last_data.clear()
        _last_data[job.experiment_id] = study_data(study, own_data(job), job.store.settings.datasets_dir)
    return _last_data[job.experiment_id]


class TrainingJob(ABC):
    """Trains one network. Its progress is counted in epochs."""

    def __init__(self, job: Context, training: NetworkTraining) -> None:
        self.job, self.training = job, training
        if job.checkpoint is not None:
            training.restore(job.checkpoint)

    @abstractmethod
    def _use(self, recorded: Recorded, checkpoint: bytes) -> Outcome:
        """The artifacts to keep of new activations, and the rows to add for them."""

    def advance(self, seconds: float) -> Commit:
        torch.set_num_threads(self.job.threads)
        training = self.training
        advance = training.advance(seconds)
        checkpoint = training.checkpoint()
        artifacts, then = self._use(advance.recorded, checkpoint) if advance.recorded else ({}, None)
        return Commit(
            done=training.done,
            checkpoint=checkpoint,
            completed=training.step / training.steps_per_epoch,
            stage="training",
            summary=advance.rows[-1] | {"device": training.device.type} if advance.rows else None,
            progress=[(TRAINING, row) for row in advance.rows],
            artifacts=artifacts,
            then=then,
        )

    def _save_examples(self, values: Array) -> representations.Stored:
        """Store one row for each probe example, with its label and its picture."""
        stored = representations.save(self.job.store, values, labels=self.training.data.test_labels)
        return replace(stored, images_key=self._images_key)

    @cached_property
    def _images_key(self) -> str:
        return representations.save_array(self.job.store, thumbnails(self.training.data.test.pixels))
