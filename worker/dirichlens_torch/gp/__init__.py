"""Gaussian-process latent variable models: the latent map, shared and private dimensions, groups of units."""
