"""Pool the units of a network's copies into the neuron view, one layer in each step."""

from functools import partial
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from dirichlens.arrays import Array, pack, unpack
from dirichlens.errors import InputError
from dirichlens.studies.options import CnnStudy
from dirichlens.studies.plan import CnnNetwork
from dirichlens_store import representations, studies
from dirichlens_torch.cnn.neurons import pool_units
from dirichlens_worker.work import Commit, Context

_FORMAT = 1


class Pooling:
    def __init__(self, job: Context) -> None:
        self.job = job
        self.study, self.network = (
            CnnStudy.checked(**job.options["study"]),
            CnnNetwork(**job.options["network"]),
        )
        self.layers = self.network.recorded(self.study)
        trained = {
            copy.options["network"]["copy"]: copy.id for copy in job.prerequisites if copy.state == "done"
        }
        if not trained:
            raise InputError("No copy of this network finished training, so there are no units to pool.")
        # The choice of copies is kept: one that is resumed later must not join for the deeper layers alone.
        state: dict[str, Any] = {"pooled": 0, "copies": list(trained)}
        if job.checkpoint is not None:
            state, _ = unpack("pooling", _FORMAT, job.checkpoint)
        self.pooled: int = state["pooled"]
        self.copies = {copy: trained[copy] for copy in state["copies"]}

    def _activations(self, job_id: str, name: str) -> Array:
        values: Array = np.load(self.job.artifact_path(name, job_id))
        return values

    def advance(self, seconds: float) -> Commit:
        job, (epoch, layer) = self.job, self.layers[self.pooled]
        name = studies.activations_name(epoch, layer)
        values, labels = pool_units(
            {copy: partial(self._activations, id, name) for copy, id in self.copies.items()}
        )
        stored = representations.save(job.store, values, labels=labels)
        point = self.network.point(self.study, "neurons", layer, epoch)
        notices = []
        if len(self.copies) < self.study.copies:
            notices.append(f"Only {len(self.copies)} of the {self.study.copies} copies finished training.")
        self.pooled += 1

        def then(session: Session) -> None:
            studies.analyse(job.store, session, job.experiment_id, point, stored, notices)

        return Commit(
            done=self.pooled == len(self.layers),
            checkpoint=pack("pooling", _FORMAT, {"pooled": self.pooled, "copies": list(self.copies)}, {}),
            completed=self.pooled,
            total=len(self.layers),
            stage="pooling",
            then=then,
        )


start = Pooling
