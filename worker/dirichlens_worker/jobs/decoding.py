"""Decode draws from the mixture that was fitted to a VAE's codes into image grids."""

import io

from dirichlens.errors import InputError
from dirichlens.studies.options import VaeStudy
from dirichlens_store import mixture, studies
from dirichlens_torch.vae.grids import image_grids
from dirichlens_worker.studies import device_for
from dirichlens_worker.work import Commit, Context, Output


class Decoding:
    def __init__(self, job: Context) -> None:
        self.job = job

    def advance(self, seconds: float) -> Commit:
        job = self.job
        analysis = next(iter(job.prerequisites), None)
        if analysis is None or analysis.state != "done":
            raise InputError("The analysis of the codes did not finish. Resume it, and then this job.")
        study, fit = VaeStudy.checked(**job.options["study"]), mixture.fit(job.store, analysis.id)
        grids = image_grids(
            study, job.artifact(studies.WEIGHTS), job.options["image_shape"], fit, device_for(job)
        )
        artifacts: dict[str, Output | None] = {}
        for name, grid in grids.items():
            png = io.BytesIO()
            grid.save(png, "PNG")
            artifacts[studies.GRIDS + name] = Output(png.getvalue(), "image/png")
        return Commit(done=True, completed=1, stage="decoding", artifacts=artifacts)


start = Decoding
