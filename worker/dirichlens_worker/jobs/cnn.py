"""Train one classifier of a CNN study, and hand its layers on to be analysed or pooled."""

from sqlalchemy.orm import Session

from dirichlens.studies.options import CnnStudy
from dirichlens.studies.plan import CnnNetwork
from dirichlens_store import representations, studies
from dirichlens_torch.cnn.training import CnnTraining
from dirichlens_worker.studies import Outcome, Recorded, TrainingJob, data_for, device_for
from dirichlens_worker.work import Context, Output


class Classifier(TrainingJob):
    def __init__(self, job: Context) -> None:
        self.study, self.network = (
            CnnStudy.checked(**job.options["study"]),
            CnnNetwork(**job.options["network"]),
        )
        super().__init__(
            job, CnnTraining(self.study, self.network, data_for(job, self.study), device_for(job))
        )

    def _use(self, recorded: Recorded, checkpoint: bytes) -> Outcome:
        study, network, store = self.study, self.network, self.job.store
        for_pooling: dict[str, Output | None] = {
            studies.activations_name(epoch, layer): Output(representations.save_array(store, values))
            for (epoch, layer), values in recorded.items()
            if "neurons" in study.views
        }
        points = [
            (network.point(study, "examples", layer, epoch), self._save_examples(values))
            for (epoch, layer), values in recorded.items()
            if network.in_example_view(study)
        ]

        def then(session: Session) -> None:
            for point, stored in points:
                studies.analyse(store, session, self.job.experiment_id, point, stored)

        return for_pooling, then


start = Classifier
