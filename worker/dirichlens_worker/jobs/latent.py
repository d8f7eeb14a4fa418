"""A latent map."""

from functools import partial

from dirichlens_torch.gp.latent import LatentWork
from dirichlens_worker.adapter import Adapter

start = partial(Adapter, LatentWork)
