"""Gaussian processes without torch: regression, and the settings and results of the latent models."""
