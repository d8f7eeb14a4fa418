"""The latent map of one representation, as a kind of analysis."""

from dirichlens_store.kinds._gp import latent_kind

KIND = latent_kind("latent", inputs=(1, 1))
