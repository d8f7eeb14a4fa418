"""Recording a pretrained model's layers in steps."""

import json
import time
from dataclasses import asdict

import numpy as np
import torch

from dirichlens.arrays import pack, unpack
from dirichlens.errors import InputError
from dirichlens.steps import Step, Task, Work
from dirichlens.studies.options import PretrainedStudy
from dirichlens.studies.text_options import TextOptions
from dirichlens.tokens import EvenSample
from dirichlens_torch.device import default_device
from dirichlens_torch.pretrained.probe import PretrainedProbe, Settled
from dirichlens_torch.probing.activations import Activations, about, join, made_of, take

_FORMAT, _PART_FORMAT = 2, 1
_SETTLED = "settled.json"
# Loading a model takes seconds, and may have to be repeated after every step.
_SHORTEST_STEP = 3.0


def _as_trained(task: Task) -> Settled:
    """An untrained copy is built from the same commit as its model, and has the same tokens in its rows."""
    for earlier in task.earlier:
        if earlier.options.get("place") == task.options["place"] and _SETTLED in earlier.files:
            return Settled(**json.loads(earlier.files[_SETTLED]), cut=None)
    raise InputError("The trained model was not recorded, so there is nothing to compare this control with.")


class ProbingWork(Work):
    """Each step's activations are a file, which the last step joins and removes."""

    unit = "example"

    def __init__(self, task: Task) -> None:
        self._task, self._study = task, PretrainedStudy.checked(**task.options["study"])
        self._recorded = self._parts = 0
        self._sample, settled = EvenSample(self._study.max_token_rows, self._study.seed), None
        if task.checkpoint is not None:
            state, arrays = unpack("probing", _FORMAT, task.checkpoint)
            self._recorded, self._parts, settled = (
                state["recorded"],
                state["parts"],
                Settled(**state["settled"]),
            )
            self._sample.lots, self._sample.offered = arrays["lots"], state["offered"]
        elif "control" in task.options:
            settled = _as_trained(task)
        self._probe = PretrainedProbe(
            self._study,
            task.site.own_data(),
            task.site.device or default_device(),
            place=task.options.get("place", 0),
            untrained=task.options.get("copy"),
            text=TextOptions.stored_in(task.options),
            datasets=task.site.datasets,
            local_models=task.site.serverless,
            private_models=task.site.private_models,
            settled=settled,
        )

    def advance(self, seconds: float, threads: int) -> Step:
        if self._recorded == self._probe.count:
            return self._finish()
        torch.set_num_threads(threads)
        deadline = time.monotonic() + max(seconds, _SHORTEST_STEP)
        batches = []
        while self._recorded < self._probe.count:
            rows = self._probe.record(self._recorded)
            batches.append(
                rows if rows.position is None else take(rows, self._sample.offer(rows.example, rows.position))
            )
            self._recorded = min(self._recorded + self._study.batch_size, self._probe.count)
            if time.monotonic() > deadline:
                break
        layers = join(batches)
        # A layer may have any name, so the names go in the header.
        arrays = {str(index): values for index, values in enumerate(layers.values())} | about(layers)
        self._parts += 1
        return Step(
            completed=self._recorded,
            total=self._probe.count,
            stage="recording",
            files={
                f"part/{self._parts}": pack("activations", _PART_FORMAT, {"layers": list(layers)}, arrays)
            },
        )

    def _part(self, name: str) -> Activations:
        """Without the tokens that later ones have pushed out of the sample."""
        fields, arrays = unpack("activations", _PART_FORMAT, self._task.files[name])
        rows = made_of({layer: arrays.pop(str(at)) for at, layer in enumerate(fields["layers"])}, arrays)
        return rows if rows.position is None else take(rows, self._sample.holds(rows.example, rows.position))

    def _finish(self) -> Step:
        names = [f"part/{number}" for number in range(1, self._parts + 1)]
        rows = join(list(map(self._part, names)))
        if rows.position is None:
            rows.example = np.arange(self._probe.count)
        elif len(rows.example) < 2:
            raise InputError("Without the first tokens there are too few left. Bring longer texts.")
        settled = self._probe.settled
        for_controls = json.dumps({"commit": settled.commit, "skips_first": settled.skips_first}).encode()
        wanted = "untrained" in self._study.controls and "control" not in self._task.options
        with self._probe:
            return Step(
                done=True,
                stage="recording",
                files=dict.fromkeys(names) | ({_SETTLED: for_controls} if wanted else {}),
                recordings=list(self._probe.recordings(rows, self._sample.notices)),
                pictures=None if self._task.site.serverless else self._probe.thumbnails(rows),
            )

    def checkpoint(self) -> bytes:
        state = {"recorded": self._recorded, "parts": self._parts, "offered": self._sample.offered}
        return pack(
            "probing", _FORMAT, state | {"settled": asdict(self._probe.settled)}, {"lots": self._sample.lots}
        )
