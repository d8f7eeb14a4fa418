"""Open a saved result of any kind."""

import os
import pkgutil
from pathlib import Path
from typing import Any

from dirichlens.arrays import kind_of
from dirichlens.errors import InputError

RESULTS = {
    "fit": "dirichlens.fitting.fit:Fit",
    "per-class fit": "dirichlens.classes.result:ClassFit",
    "latent map": "dirichlens.gp.results:LatentFit",
    "grouping of units": "dirichlens.gp.results:UnitGroups",
    "set of aligned curves": "dirichlens.gp.alignment.result:Alignment",
    "sensitivity analysis": "dirichlens.sensitivity.result:Sensitivity",
    "study": "dirichlens.studies.result:StudyResult",
    "topic model": "dirichlens.topics.result:TopicFit",
}
"""The `Result` that opens each kind of container."""


def from_bytes(data: bytes) -> Any:
    """Open what a result's `to_bytes` gave."""
    if (kind := kind_of(data)) not in RESULTS:
        raise InputError(f"This is a Dirichlens {kind}, not a fit or another result that this version opens.")
    return pkgutil.resolve_name(RESULTS[kind]).from_bytes(data)


def load(path: str | os.PathLike[str]) -> Any:
    """Open what a result's `save` wrote, as the same kind of result. No code in the file is run."""
    return from_bytes(Path(path).read_bytes())
