"""What a run yields: diagnostics, the verdict and the fit."""
