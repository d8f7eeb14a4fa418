"""Peak memory of the neuron view at the paper's size: 50 copies x 512 units, over 10,000 examples (1 GB).

    python -m benchmarks.neuron_view

The copies are pooled from files and reduced, as a study does it, in a process that has PyTorch loaded. The
target is under 3 GB. The activations are synthetic: memory does not depend on their values.
"""

import argparse
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch  # noqa: F401 - a worker has it in memory too

import dirichlens as dl
from dirichlens.preparation.preparing import prepare
from dirichlens_torch.cnn.neurons import pool_units

TARGET = 3e9


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--copies", type=int, default=50)
    parser.add_argument("--units", type=int, default=512)
    parser.add_argument("--examples", type=int, default=10_000)
    parser.add_argument("--dims", type=int, default=81)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((arguments.examples, 200), np.float32) / np.arange(1, 201, dtype=np.float32)

    with tempfile.TemporaryDirectory() as folder:
        paths = {copy: Path(folder, f"{copy}.npy") for copy in range(1, arguments.copies + 1)}
        for path in paths.values():
            np.save(path, factors @ rng.standard_normal((200, arguments.units), np.float32))
        began = time.perf_counter()
        rows, _ = pool_units({copy: partial(np.load, path) for copy, path in paths.items()})
    pooled = time.perf_counter()
    prepared = prepare(rows, dl.FitOptions(dims=arguments.dims, centre=False), clean=False)
    ended = time.perf_counter()

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"Pooled {rows.shape[0]:,} x {rows.shape[1]:,} ({rows.nbytes / 1e9:.2f} GB) in {pooled - began:.1f} s"
    )
    print(f"Reduced to {prepared.projection.dims} dimensions in {ended - pooled:.1f} s")
    print(f"Peak resident memory {peak / 1e9:.2f} GB; the target is under {TARGET / 1e9:.0f} GB")
    sys.exit(peak >= TARGET)


if __name__ == "__main__":
    main()
