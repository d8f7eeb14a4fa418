"""Record a pretrained model's layers, and queue an analysis of each."""

import time
from dataclasses import replace

from sqlalchemy.orm import Session

from dirichlens.arrays import pack, unpack
from dirichlens.studies.options import PretrainedStudy
from dirichlens_store import representations, studies
from dirichlens_torch.pretrained.probe import PretrainedProbe, join
from dirichlens_worker.studies import device_for, own_data
from dirichlens_worker.work import Commit, Context, Output

_FORMAT = 1
# Loading a model takes seconds, and may have to be repeated after every step.
_SHORTEST_STEP = 3.0


class Probing:
    """Each step's activations are an artifact, which the last step joins and deletes."""

    def __init__(self, job: Context) -> None:
        self.job, self.study = job, PretrainedStudy.checked(**job.options["study"])
        self.probe = PretrainedProbe(
            self.study,
            own_data(job),
            device_for(job),
            labelled=job.options["labelled"],
            datasets=job.store.settings.datasets_dir,
            local_models=False,
        )
        self.recorded = self.parts = 0
        if job.checkpoint is not None:
            state, _ = unpack("probing", _FORMAT, job.checkpoint)
            self.recorded, self.parts = state["recorded"], state["parts"]

    def advance(self, seconds: float) -> Commit:
        if self.recorded == self.probe.count:
            return self._finish()
        device_for(self.job)
        deadline = time.monotonic() + max(seconds, _SHORTEST_STEP)
        batches = []
        while self.recorded < self.probe.count:
            batches.append(self.probe.record(self.recorded))
            self.recorded = min(self.recorded + self.study.batch_size, self.probe.count)
            if time.monotonic() > deadline:
                break
        layers = join(batches)
        # A layer may have any name, so the names go in the header.
        arrays = {str(index): values for index, values in enumerate(layers.values())}
        part = pack("activations", _FORMAT, {"layers": list(layers)}, arrays)
        self.parts += 1
        return Commit(
            checkpoint=pack("probing", _FORMAT, {"recorded": self.recorded, "parts": self.parts}, {}),
            completed=self.recorded,
            total=self.probe.count,
            stage="recording",
            artifacts={f"part/{self.parts}": Output(part)},
        )

    def _finish(self) -> Commit:
        job, names = self.job, [f"part/{number}" for number in range(1, self.parts + 1)]
        unpacked = (unpack("activations", _FORMAT, job.artifact(name)) for name in names)
        parts = [dict(zip(fields["layers"], arrays.values(), strict=True)) for fields, arrays in unpacked]
        with self.probe:
            pictures = self.probe.thumbnails()
        images_key = None if pictures is None else representations.save_array(job.store, pictures)
        points = [
            (point, replace(representations.save(job.store, values, labels=labels), images_key=images_key))
            for point, values, labels in self.probe.representations(parts)
        ]

        def then(session: Session) -> None:
            for point, stored in points:
                studies.analyse(job.store, session, job.experiment_id, point, stored)

        return Commit(
            done=True, completed=self.recorded, stage="recording", artifacts=dict.fromkeys(names), then=then
        )


start = Probing
