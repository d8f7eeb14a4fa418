"""How kernels are compiled. No fast-math: sums keep their order, so a chain repeats bit for bit."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding

Function = TypeVar("Function", bound=Callable[..., Any])

_FEATURES = numba.config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

LANES = 16 if "+avx512f" in _FEATURES else 8
"""float32 values in a screening vector. It changes the speed only, never a draw."""

# numba checks a cached function against its own file alone, and would miss a change in one that it calls.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:10]


def constant(value: int) -> int:
    """A value to pass between kernels. Given a Python int, numba compiles the callee again for that value."""
    return cast(int, np.int64(value))


def _compiler(**flags: bool) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        function.__qualname__ += f"_{_DIGEST}"
        return cast(Function, numba.njit(error_model="numpy", no_cfunc_wrapper=True, **flags)(function))

    return decorate


# Without numba's runtime a kernel cannot allocate, and in return it counts no references to its arrays.
kernel = _compiler(cache=True, nogil=True, _nrt=False)
"""Called from Python. Releases the GIL."""
managed_kernel = _compiler(cache=True, nogil=True, _nrt=True)
"""A `kernel` that may take a random generator, which needs numba's runtime."""
routine = _compiler(no_cpython_wrapper=True, _nrt=False)
"""Called from kernels only."""
inline = _compiler(no_cpython_wrapper=True, forceinline=True, _nrt=False)
"""A `routine` too short to pay for a call."""
