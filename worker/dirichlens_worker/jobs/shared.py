"""Shared and private dimensions: a latent map with several views."""

from dirichlens_worker.jobs.latent import LatentMap

start = LatentMap
