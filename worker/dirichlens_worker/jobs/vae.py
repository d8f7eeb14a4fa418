"""Train one autoencoder of a VAE study, and queue the analysis of its codes and then their decoding."""

from sqlalchemy.orm import Session

from dirichlens.studies.options import VaeStudy
from dirichlens.studies.plan import VaeNetwork
from dirichlens_store import jobs, studies
from dirichlens_torch.vae.training import CODES, VaeTraining
from dirichlens_worker.studies import Outcome, Recorded, TrainingJob, data_for, device_for
from dirichlens_worker.work import Context


class Autoencoder(TrainingJob):
    def __init__(self, job: Context) -> None:
        self.study, self.network = (
            VaeStudy.checked(**job.options["study"]),
            VaeNetwork(**job.options["network"]),
        )
        super().__init__(
            job, VaeTraining(self.study, self.network, data_for(job, self.study), device_for(job))
        )

    def _use(self, recorded: Recorded, checkpoint: bytes) -> Outcome:
        job, point = self.job, self.network.point(self.study)
        stored = self._save_examples(recorded[self.study.epochs, CODES])
        weights = job.store.blobs.put(checkpoint)

        def then(session: Session) -> None:
            analysis = studies.analyse(job.store, session, job.experiment_id, point, stored)
            jobs.submit(
                session,
                "decoding",
                job.options | {"image_shape": self.training.data.test.pixels.shape[1:]},
                name=f"{point.name}, image grids",
                experiment_id=job.experiment_id,
                queue="gpu",
                after=[analysis.id],
                artifacts={studies.WEIGHTS: weights},
            )

        return {}, then


start = Autoencoder
