"""What a mixture analysis calls its files and its progress records. Reading them needs no numba."""

from collections.abc import Mapping

import numpy as np
from pydantic import TypeAdapter

from dirichlens.arrays import Array
from dirichlens.quantities import quantity
from dirichlens.results.report import Estimate

PREPARED, DRAWS, FOLDS, DESCRIBED = "prepared", "draws/", "folds", "described"
SKETCH, TRACE, SEATINGS = "sketch", "trace", "seatings"
LENGTH_FOLDS = "folds without length"
MEASURES = TypeAdapter(dict[str, Estimate])
"""The form of the file `DESCRIBED`."""


def typed_traces(trace: Mapping[str, Array]) -> dict[str, Array]:
    """Traces as users get them: counts are whole numbers, unless some were not recorded."""
    return {
        name: values.astype(np.int64 if quantity(name).whole and np.isfinite(values).all() else np.float64)
        for name, values in trace.items()
    }
