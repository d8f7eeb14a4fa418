"""Where networks run, in which precision, and what to say when memory runs out."""

import functools
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dirichlens.errors import InputError
from dirichlens.resources import exhausted_memory

_BUILDS = (
    "Builds for CUDA 13 need NVIDIA driver 580 or later, and a T4, an RTX 20 or a newer GPU. "
    "For a V100, a P100, a GTX 10 or a driver from 525 on, install PyTorch's build for CUDA 12.6 (cu126)."
)


def default_device() -> torch.device:
    """CUDA where there is a GPU that PyTorch can use, the CPU otherwise."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if fault := cuda_fault():
        warnings.warn(f"Using the CPU. {fault}", stacklevel=2)
    return torch.device("cpu" if fault else "cuda")


@functools.cache
def cuda_fault() -> str | None:
    """Why PyTorch cannot compute on this process's GPU, and what to install. None if it can."""
    torch_version = f"PyTorch {torch.__version__}"
    if not torch.backends.cuda.is_built():
        return f"{torch_version} is built without CUDA. Install a CUDA build of it."
    try:
        # `is_available` is true even of a GPU that this build has no code for. Only running some tells.
        torch.ones(1, device="cuda").item()
    except RuntimeError as error:
        if exhausted_memory(error):
            return None  # It is full for the moment, which a job will report if it lasts.
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        fault = f"{torch_version}, built for CUDA {torch.version.cuda}, cannot use the GPU: {cause}."
        return f"{fault} {_BUILDS}" if re.search("driver|kernel image", cause) else fault
    return None


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that `device` computes in natively. An emulated one is slower than 32 bits."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


@contextmanager
def repeatable_kernels() -> Iterator[None]:
    """By default cuDNN may choose kernels that sum in another order each time, which changes the weights."""
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        cudnn.deterministic, cudnn.benchmark = before


@contextmanager
def explained_memory(advice: str) -> Iterator[None]:
    """Turn a failed allocation into an `InputError` that says what to change."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if (place := exhausted_memory(error)) is None:
            raise
        raise InputError(f"The {place} ran out of memory. {advice}") from error
