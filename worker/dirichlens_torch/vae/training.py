"""Training one autoencoder of a study, and drawing its codes."""

import numpy as np
import torch
from torch import Tensor

from dirichlens.arrays import Array
from dirichlens.studies.options import VaeStudy
from dirichlens.studies.plan import VaeNetwork
from dirichlens_torch.data.dataset import SplitImages
from dirichlens_torch.training import NetworkTraining, derived_seed
from dirichlens_torch.vae.network import VaeModel, as_unit_images
from dirichlens_torch.vae.penalties import kl_penalty, mmd_penalty

CODES = 0
"""The layer number under which the latent codes are recorded."""


class VaeTraining(NetworkTraining):
    """One penalty at one beta. All start from the same weights, so that they differ by the penalty alone."""

    metrics = ("loss", "reconstruction", "penalty")
    model: VaeModel

    def __init__(self, study: VaeStudy, network: VaeNetwork, data: SplitImages, device: torch.device) -> None:
        self.study, self.network = study, network
        _, side, _, channels = data.train.pixels.shape
        super().__init__(
            study,
            data,
            derived_seed(study.seed),
            device,
            lambda: VaeModel(study, side=side, channels=channels),
        )

    def _optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.model.parameters(), lr=self.study.learning_rate, fused=True)

    def _inputs(self, rows: Tensor) -> Tensor:
        return as_unit_images(self.pixels[rows])

    def _measure(self, rows: Tensor) -> tuple[Tensor, ...]:
        images = self._inputs(rows)
        with self.autocast():
            mean, log_variance, codes, decoded = self.model(images)
        reconstruction = (decoded - images).square().sum() / len(images)
        if self.network.penalty == "kl":
            penalty = kl_penalty(mean, log_variance)
        else:
            penalty = mmd_penalty(codes, torch.randn_like(codes))
        return reconstruction + self.network.beta * penalty, reconstruction, penalty

    def _activations(self) -> dict[int, Array]:
        """One sampled code for each test example. The means alone would hide a collapse to the prior."""
        self.model.eval()
        with torch.no_grad():
            batches = torch.from_numpy(self.data.test.pixels).split(self.batch_size)
            encoded = [self.model.encode(as_unit_images(batch.to(self.device))) for batch in batches]
            mean, log_variance = (torch.cat(part) for part in zip(*encoded, strict=True))
        noise = np.random.default_rng([self.seed, 2]).standard_normal(mean.shape, np.float32)
        return {CODES: mean.numpy(force=True) + (log_variance / 2).exp().numpy(force=True) * noise}
