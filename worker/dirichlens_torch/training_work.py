"""Training one network of a study in steps, and handing on the layers that it records."""

import io
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
import torch

from dirichlens.arrays import Array
from dirichlens.recordings import PlannedJob, Recording
from dirichlens.steps import Step, Task, Work
from dirichlens.studies.plan import TRAINING, activations_name, network_of
from dirichlens_torch.cnn.training import CnnTraining
from dirichlens_torch.data.pictures import thumbnails
from dirichlens_torch.data.sources import study_data
from dirichlens_torch.device import default_device, explained_memory
from dirichlens_torch.training import NetworkTraining
from dirichlens_torch.vae.grids import WEIGHTS
from dirichlens_torch.vae.training import CODES, VaeTraining

Layers = Iterable[tuple[tuple[int, int], Array]]
"""Activations by epoch and layer."""


class TrainingWork(Work):
    """On a server, a layer is handed on as soon as it is recorded.

    Without one, its analysis would be lost with the process. Every layer is then kept as a file, and a last
    step hands them all on, as often as the study is run.
    """

    unit = "epoch"
    _TRAINER: ClassVar[Callable[..., NetworkTraining]]

    def __init__(self, task: Task) -> None:
        self._task, (self._study, self._network) = task, network_of(task.options)
        self._data, device = study_data(self._study, task.site), task.site.device or default_device()
        self._training = type(self)._TRAINER(self._study, self._network, self._data, device)
        self._summary: dict[str, Any] | None = None
        if task.checkpoint is not None:
            self._training.restore(task.checkpoint)

    @abstractmethod
    def _recorded(self) -> list[tuple[int, int]]:
        """Every epoch and layer that it records."""

    @abstractmethod
    def _recordings(self, layers: Layers) -> Iterator[Recording]: ...

    def advance(self, seconds: float, threads: int) -> Step:
        training, files, serverless = self._training, self._task.files, self._task.site.serverless
        if training.done:
            layers = ((key, np.load(io.BytesIO(files[activations_name(*key)]))) for key in self._recorded())
            return Step(done=True, recordings=self._recordings(layers))
        torch.set_num_threads(threads)
        added = training.advance(seconds)
        if added.rows:
            self._summary = added.rows[-1] | {"device": training.device.type}
        kept = added.recorded if serverless or "neurons" in getattr(self._study, "views", ()) else {}
        recordings = [] if serverless else list(self._recordings(added.recorded.items()))
        return Step(
            done=training.done and not serverless,
            completed=training.step / training.steps_per_epoch,
            total=self._study.epochs,
            stage="training",
            progress=[(TRAINING, row) for row in added.rows],
            files={activations_name(*key): _npy(values) for key, values in kept.items()},
            recordings=recordings,
            pictures=thumbnails(self._data.test.pixels) if recordings else None,
        )

    def checkpoint(self) -> bytes:
        return self._training.checkpoint()

    def summary(self) -> dict[str, Any] | None:
        return self._summary


class CnnWork(TrainingWork):
    _TRAINER = CnnTraining

    def _recorded(self) -> list[tuple[int, int]]:
        return list(self._network.recorded(self._study))

    def _recordings(self, layers: Layers) -> Iterator[Recording]:
        study, network = self._study, self._network
        for (epoch, layer), values in layers if network.in_example_view(study) else ():
            point = network.point(study, layer, epoch)
            yield Recording(point, values, self._data.test_labels, origins=self._data.test.described)


class UntrainedCnnWork(CnnWork):
    """A classifier as it starts, recorded in one step."""

    unit = "step"

    def advance(self, seconds: float, threads: int) -> Step:
        torch.set_num_threads(threads)
        with explained_memory("Lower batch_size, or choose a narrower network."):
            recorded = self._training.record(0)
        pooled = recorded if "neurons" in self._study.views else {}
        recordings = list(self._recordings(recorded.items()))
        return Step(
            done=True,
            files={activations_name(*key): _npy(values) for key, values in pooled.items()},
            recordings=recordings,
            pictures=thumbnails(self._data.test.pixels) if recordings else None,
        )

    def checkpoint(self) -> bytes:
        return b""


class VaeWork(TrainingWork):
    """Once its codes are analysed, draws from their mixture are decoded."""

    _TRAINER = VaeTraining

    def _recorded(self) -> list[tuple[int, int]]:
        return [(self._study.epochs, CODES)]

    def _recordings(self, layers: Layers) -> Iterator[Recording]:
        point, shape = self._network.point(self._study), self._data.test.pixels.shape[1:]
        options = {**self._task.options, "image_shape": shape}
        decoding = PlannedJob("decoding", f"{point.name}, image grids", options)
        for _, codes in layers:
            weights = {WEIGHTS: self.checkpoint()}
            labels, origins = self._data.test_labels, self._data.test.described
            yield Recording(point, codes, labels, follower=decoding, handed_on=weights, origins=origins)


def _npy(values: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, values)
    return buffer.getvalue()
