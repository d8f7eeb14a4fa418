"""Which runs repeat each other, and so may be averaged."""

from collections.abc import Mapping
from typing import Any

# These change how well a measure is estimated, but not what it estimates. Any other setting parts two runs,
# so one that a new kind of analysis brings errs on the safe side. A preset only fills in the others.
_EFFORT = {"seed", "preset", "chains", "sweeps", "warmup", "search", "split_merge", "draws", "points"}
_EFFORT |= {"tolerance", "stop_when_stable", "restarts", "steps", "folds", "from_folds", "describe"}


def deciding(options: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The settings that repeated runs must share. Nested ones are named as in "prior.kappa"."""
    found: dict[str, Any] = {}
    for name, value in options.items():
        if isinstance(value, Mapping):
            found |= deciding(value, f"{prefix}{name}.")
        elif name not in _EFFORT:
            found[prefix + name] = value
    return found
