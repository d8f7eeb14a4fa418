"""Checks every path that runs on a GPU, for ``dirichlens check-gpu``."""
