"""Recording a pretrained model's layers in steps."""

import time

import torch

from dirichlens.arrays import pack, unpack
from dirichlens.steps import Work
from dirichlens.studies.options import PretrainedStudy
from dirichlens.studies.text_options import TextOptions
from dirichlens_torch.device import default_device
from dirichlens_torch.pretrained.probe import PretrainedProbe, join
from dirichlens_torch.study_steps import Recording, StudyStep, StudyTask

_FORMAT = 1
# Loading a model takes seconds, and may have to be repeated after every step.
_SHORTEST_STEP = 3.0


class ProbingWork(Work):
    """Each step's activations are a file, which the last step joins and removes."""

    unit = "example"

    def __init__(self, task: StudyTask) -> None:
        self._task, self._study = task, PretrainedStudy.checked(**task.options["study"])
        self._probe = PretrainedProbe(
            self._study,
            task.own_data(),
            task.device or default_device(),
            text=TextOptions.stored_in(task.options),
            datasets=task.datasets,
            local_models=task.serverless,
        )
        self._recorded = self._parts = 0
        if task.checkpoint is not None:
            state, _ = unpack("probing", _FORMAT, task.checkpoint)
            self._recorded, self._parts = state["recorded"], state["parts"]

    def advance(self, seconds: float, threads: int) -> StudyStep:
        if self._recorded == self._probe.count:
            return self._finish()
        torch.set_num_threads(threads)
        deadline = time.monotonic() + max(seconds, _SHORTEST_STEP)
        batches = []
        while self._recorded < self._probe.count:
            batches.append(self._probe.record(self._recorded))
            self._recorded = min(self._recorded + self._study.batch_size, self._probe.count)
            if time.monotonic() > deadline:
                break
        layers = join(batches)
        # A layer may have any name, so the names go in the header.
        arrays = {str(index): values for index, values in enumerate(layers.values())}
        self._parts += 1
        return StudyStep(
            completed=self._recorded,
            total=self._probe.count,
            stage="recording",
            files={f"part/{self._parts}": pack("activations", _FORMAT, {"layers": list(layers)}, arrays)},
        )

    def _finish(self) -> StudyStep:
        names = [f"part/{number}" for number in range(1, self._parts + 1)]
        unpacked = (unpack("activations", _FORMAT, self._task.files[name]) for name in names)
        parts = [dict(zip(fields["layers"], arrays.values(), strict=True)) for fields, arrays in unpacked]
        with self._probe:
            return StudyStep(
                done=True,
                stage="recording",
                files=dict.fromkeys(names),
                recordings=[Recording(*each) for each in self._probe.representations(parts)],
                pictures=None if self._task.serverless else self._probe.thumbnails(),
            )

    def checkpoint(self) -> bytes:
        return pack("probing", _FORMAT, {"recorded": self._recorded, "parts": self._parts}, {})
