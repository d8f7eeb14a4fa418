"""How one chain warms up."""

from typing import NamedTuple


class Course(NamedTuple):
    warmup: int
    """The sweeps that are discarded. Every later one is exact."""
    search: bool = False
    """Whether warm-up starts with a search for a good partition."""
    heat: bool = True
    """Whether that search starts hot, and accepts losses."""
