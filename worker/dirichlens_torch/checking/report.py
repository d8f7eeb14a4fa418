"""Runs the checks and prints a line for each. One that raises an error does not stop the others."""

import sys
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch

from dirichlens_torch.device import cuda_fault, half_precision

if TYPE_CHECKING:
    from dirichlens_torch.checking.agreement import Comparison, Results
    from dirichlens_torch.checking.speed import Race

_TARGET = 2.0


def check_gpu() -> bool:
    """Whether there is a GPU, and everything ran on it with the right results. Speed is only reported."""
    if fault := cuda_fault():
        print(f"No GPU can be used here, so nothing was checked. {fault}", file=sys.stderr)
        return False
    # Only now, since they are slow to import.
    from dirichlens_torch.checking.agreement import comparisons
    from dirichlens_torch.checking.speed import races

    device = torch.device("cuda")
    print(
        f"{torch.cuda.get_device_name(device)}, PyTorch {torch.__version__}, CUDA {torch.version.cuda}, "
        f"mixed precision in {half_precision(device)}"
    )
    return report(comparisons(device), races(device))


def report(comparisons: Iterable["Comparison"], races: Iterable["Race"]) -> bool:
    passed = [_line(each.name, partial(_compare, each)) for each in comparisons]
    passed += [_line(each.name, partial(_time, each)) for each in races]
    failed = passed.count(False)
    print(f"{failed} of {len(passed)} checks failed." if failed else "Every result agrees.")
    return not failed


def _line(name: str, check: Callable[[], tuple[str, str]]) -> bool:
    try:
        state, detail = check()
    except Exception as error:
        traceback.print_exc()
        state, detail = "FAILED", f"{type(error).__name__}: {error}".partition("\n")[0]
    print(f"{state:6}  {name}: {detail}", flush=True)
    return state != "FAILED"


def _compare(comparison: "Comparison") -> tuple[str, str]:
    part, difference = _largest_difference(comparison.found(), comparison.expected())
    state = "ok" if difference <= comparison.tolerance else "FAILED"
    return state, f"off by {difference:.1e} in {part} (at most {comparison.tolerance:.0e})"


def _largest_difference(found: "Results", expected: "Results") -> tuple[str, float]:
    """As a share of the expected array's norm. Infinite for a missing array, another shape or a NaN."""
    differences = dict.fromkeys([*expected, *found], np.inf)
    for name in expected.keys() & found.keys():
        right, given = np.asarray(expected[name], float), np.asarray(found[name], float)
        if right.shape == given.shape and np.isfinite(given - right).all():
            differences[name] = float(np.linalg.norm(given - right) / (np.linalg.norm(right) or 1))
    return max(differences.items(), key=lambda entry: entry[1])


def _time(race: "Race") -> tuple[str, str]:
    ratio = race.ratio()
    detail = f"{ratio:.2f} times as fast as {race.baseline} (target: {_TARGET:g})"
    return "ok" if ratio >= _TARGET else "slow", detail
