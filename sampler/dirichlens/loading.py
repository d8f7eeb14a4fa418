"""Open a saved result of any kind."""

import os
from pathlib import Path

from dirichlens.arrays import kind_of
from dirichlens.gp.results import LatentFit, UnitGroups
from dirichlens.results.fit import Fit

Result = Fit | LatentFit | UnitGroups


def load(path: str | os.PathLike[str]) -> Result:
    """Open what a result's `save` wrote. No code in the file is run."""
    data = Path(path).read_bytes()
    kinds: dict[str, type[Result]] = {kind.KIND: kind for kind in (LatentFit, UnitGroups)}
    return kinds.get(kind_of(data), Fit).from_bytes(data)
