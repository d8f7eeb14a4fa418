"""How kernels are compiled. No fast-math: sums keep their order, so a chain repeats bit for bit."""

import hashlib
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from numba.core import caching, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])

_FEATURES = numba.config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = codegen.get_host_cpu_features()

LANES = 16 if "+avx512f" in _FEATURES else 8
"""float32 values in a screening vector. It changes the speed only, never a draw."""

_LONGEST_WAIT = 60
# numba checks a cached function against its own file alone, and would miss a change in one that it calls.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:10]


def constant(value: int) -> int:
    """A value to pass between kernels. Given a Python int, numba compiles the callee again for that value."""
    return cast(int, np.int64(value))


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Lets one process compile a kernel while others wait for it, and survives a full disk or quota."""

    _lock: FileLock | None = None

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if (found := super().load_overload(sig, target_context)) is not None:
            return found
        self._lock = FileLock(Path(self.cache_path, f"{self._impl.filename_base}.lock"), _LONGEST_WAIT)
        # Without the lock, the worst that happens is that two processes compile the same.
        with suppress(OSError):
            self._lock.acquire()
        if (found := super().load_overload(sig, target_context)) is not None:
            self._lock.release()
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            _warn_of_no_cache()
        finally:
            if self._lock is not None:
                self._lock.release()


def _warn_of_no_cache() -> None:
    warnings.warn(
        "Dirichlens cannot keep its compiled kernels, so every process compiles them again. "
        "Set NUMBA_CACHE_DIR to a folder that you can write to.",
        stacklevel=1,
    )


class _Unbuilt(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Code that is only linked into its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _ForLinking(compiler.Compiler):  # type: ignore[misc]
    """numba would optimise a routine and make machine code of it, and again for each caller up the chain."""

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _Unbuilt(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        result = super().compile_extra(function)
        # Callers find a function under its entry point, for which any built-in of its own will do.
        result = result._replace(entry_point=object().__sizeof__)
        state.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


def _compiler(*, cache: bool = False, **flags: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        function.__qualname__ += f"_{_DIGEST}"
        compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **flags)(function)
        if cache:
            try:
                compiled._cache = _KernelCache(function)
            except RuntimeError:
                # Neither the installation nor the home folder can be written to.
                _warn_of_no_cache()
        return cast(Function, compiled)

    return decorate


# Without numba's runtime a kernel cannot allocate, and in return it counts no references to its arrays.
kernel = _compiler(cache=True, nogil=True, _nrt=False)
"""Called from Python. Releases the GIL."""
managed_kernel = _compiler(cache=True, nogil=True, _nrt=True)
"""A `kernel` that may take a random generator, which needs numba's runtime."""
routine = _compiler(pipeline_class=_ForLinking, no_cpython_wrapper=True, _nrt=False)
"""Called from kernels only."""
inline = _compiler(pipeline_class=_ForLinking, no_cpython_wrapper=True, forceinline=True, _nrt=False)
"""A `routine` too short to pay for a call."""
