"""Screening takes 16 lanes with AVX-512 and 8 without. This compiles the other width too.

LLVM builds vectors of any width from what the processor has, so both run anywhere. The other tests hold this
machine's width to the twin, and this one holds the other width to this machine's.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from dirichlens.measures.entropy import entropies
from dirichlens.mixture.search.trials import choices_without
from tests.library.test_kernels import clustered
from tests.library.twin import blobs

# The width must be set before any kernel is imported. Its own digest keeps it apart in numba's cache.
WITH_THE_OTHER_WIDTH = """
import json
from dirichlens.mixture.kernels import compiling

compiling.LANES = {8: 16, 16: 8}[compiling.LANES]
compiling._DIGEST += "_other_width"
from tests.library.test_lanes import screened

print(json.dumps(screened()))
"""


def screened():
    """The results of each kernel that screens, and the rows in a block."""
    results = {}
    for dims, distance, diagonal in [(2, 2.0, False), (20, 0.6, False), (67, 1.0, False), (20, 0.6, True)]:
        X, _ = blobs(0, 501, dims, centres=12, distance=distance)
        clustering, rng = clustered(X, np.arange(501) % 25, diagonal), np.random.default_rng(0)
        results[f"{dims=}, {diagonal=}"] = {
            "moved": [clustering.gibbs(2.0, rng, margin=margin) for margin in (None, None, 0.0, np.inf)],
            "labels": clustering.labels.tolist(),
            "second": choices_without(clustering, clustering.occupied[0]).tolist(),
            "log density": entropies(clustering, 2.0, "smoothed", 333, rng).log_density.mean,
        }
    return results, len(clustering.scratch.lanes)


def test_8_and_16_lanes_give_the_same_bits():
    command, root = [sys.executable, "-c", WITH_THE_OTHER_WIDTH], Path(__file__).parents[2]
    other, other_block = json.loads(subprocess.check_output(command, cwd=root))
    own, own_block = screened()
    assert {own_block, other_block} == {16, 32}
    assert other == own
    assert all(sum(result["moved"]) > 50 for result in own.values())
