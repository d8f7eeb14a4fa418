"""What a mixture analysis calls its files and its progress records. Reading them needs no numba."""

from collections.abc import Mapping

import numpy as np

from dirichlens.arrays import Array
from dirichlens.quantities import quantity

PREPARED, DRAWS, FOLDS = "prepared", "draws/", "folds"
TRACE, SEATINGS = "trace", "seatings"


def typed_traces(trace: Mapping[str, Array]) -> dict[str, Array]:
    """Traces as users get them: counts are whole numbers, unless some were not recorded."""
    return {
        name: values.astype(np.int64 if quantity(name).whole and np.isfinite(values).all() else np.float64)
        for name, values in trace.items()
    }
