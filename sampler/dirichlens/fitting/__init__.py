"""A mixture analysis from start to end: its chains, their diagnostics, the verdict and the fit."""
