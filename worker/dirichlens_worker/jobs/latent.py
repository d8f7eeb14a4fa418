"""A latent map."""

from dirichlens.gp.inputs import Inputs, Source, prepare_views
from dirichlens.gp.options import LatentOptions
from dirichlens_store.gp import SKETCH
from dirichlens_torch.gp.latent import LatentRun
from dirichlens_worker.climbing import Climb
from dirichlens_worker.work import Output


class LatentMap(Climb[LatentRun]):
    def prepare(self, sources: list[Source]) -> Inputs:
        return prepare_views(sources, LatentOptions.checked(**self.job.options).dims)

    def run(self, inputs: Inputs, checkpoint: bytes | None) -> LatentRun:
        return LatentRun(inputs, LatentOptions.checked(**self.job.options), checkpoint)

    def pictures(self, run: LatentRun) -> dict[str, Output]:
        return {SKETCH: Output(run.sketch().to_bytes())}


start = LatentMap
