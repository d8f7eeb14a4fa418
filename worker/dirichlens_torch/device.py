"""Where networks run, in which precision, and what to say when memory runs out."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dirichlens.errors import InputError


def default_device() -> torch.device:
    """CUDA where there is a GPU, the CPU otherwise."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that `device` computes in natively. An emulated one is slower than 32 bits."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


@contextmanager
def explained_memory(advice: str) -> Iterator[None]:
    """Turn a failed allocation into an `InputError` that says what to change."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        on_gpu = isinstance(error, torch.OutOfMemoryError)
        # PyTorch's CPU allocator has no exception type of its own.
        if not (on_gpu or isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error)):
            raise
        raise InputError(f"The {'GPU' if on_gpu else 'machine'} ran out of memory. {advice}") from error
