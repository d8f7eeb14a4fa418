"""The posterior predictive of a partition, and what is measured on it."""
