"""The shared and private dimensions of several representations, as a kind of analysis."""

from dirichlens_store.kinds._gp import latent_kind

KIND = latent_kind("shared", inputs=(2, 12))
