"""The neuron view: the units of many copies of a network, as rows of one matrix."""

import io
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from dirichlens.arrays import Array, pack, unpack
from dirichlens.errors import InputError
from dirichlens.origins import Origins
from dirichlens.recordings import Recording
from dirichlens.steps import Step, Task, Work
from dirichlens.studies.plan import activations_name, network_of

_FORMAT = 1


def pool_units(copies: Mapping[int, Callable[[], Array]]) -> tuple[Array, Array]:
    """One row for each unit of each copy, and that copy's name.

    Each callable loads one copy's examples x units. They are called one at a time, so that pooling needs
    hardly more memory than its result.
    """
    examples, units = next(iter(copies.values()))().shape
    rows = np.empty((len(copies) * units, examples), np.float32)
    for index, load in enumerate(copies.values()):
        rows[index * units : (index + 1) * units] = load().T
    return rows, np.repeat([f"copy {copy}" for copy in copies], units)


class PoolingWork(Work):
    """Pools one layer in each step."""

    unit = "layer"

    def __init__(self, task: Task) -> None:
        self._study, self._network = network_of(task.options)
        self._files = {job.options["network"]["copy"]: job.files for job in task.earlier}
        if not self._files:
            raise InputError("No copy of this network finished training, so there are no units to pool.")
        # The choice of copies is kept: one that is resumed later must not join for the deeper layers alone.
        self._state: dict[str, Any] = {"pooled": 0, "copies": list(self._files)}
        if task.checkpoint is not None:
            self._state, _ = unpack("pooling", _FORMAT, task.checkpoint)

    def _activations(self, copy: int, name: str) -> Array:
        values: Array = np.load(io.BytesIO(self._files[copy][name]))
        return values

    def advance(self, seconds: float, threads: int) -> Step:
        study, copies, layers = self._study, self._state["copies"], self._network.recorded(self._study)
        epoch, layer = layers[self._state["pooled"]]
        name, points = activations_name(epoch, layer), self._network.pooled_points(study, layer, epoch)
        values, labels = pool_units({copy: partial(self._activations, copy, name) for copy in copies})
        origins = Origins.checked(len(labels), {"copy": labels})
        notice = f"Only {len(copies)} of the {study.copies} copies finished training."
        notices = [notice] * (len(copies) < study.copies)
        self._state["pooled"] += 1
        return Step(
            done=self._state["pooled"] == len(layers),
            completed=self._state["pooled"],
            total=len(layers),
            stage="pooling",
            recordings=[Recording(point, values, labels, notices, origins=origins) for point in points],
        )

    def checkpoint(self) -> bytes:
        return pack("pooling", _FORMAT, self._state, {})
