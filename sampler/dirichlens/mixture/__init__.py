"""The Dirichlet-process Gaussian mixture and its sampler."""
