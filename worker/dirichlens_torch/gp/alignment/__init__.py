"""The aligned, warped multi-output Gaussian process of Kaiser, Otte, Runkler and Ek (2018)."""
