"""Aligned curves: what goes in and what comes out. Fitting them is in `dirichlens_torch`."""
