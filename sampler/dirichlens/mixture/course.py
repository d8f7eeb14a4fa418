"""How one chain warms up."""

from typing import NamedTuple


class Course(NamedTuple):
    warmup: int
    """The sweeps that are discarded. Every later one is exact."""
    search: bool = False
    """Whether warm-up starts with a search for a good partition."""
    heat: bool = True
    """Whether that search starts hot, and accepts losses."""
    keeps_prior: bool = False
    """Whether a learned prior stays as warm-up left it. That is enough for a density, but is no posterior."""
