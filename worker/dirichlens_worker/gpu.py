"""Looking after a worker's GPU. A worker that has none never loads torch for this."""

import gc
import logging
import os
import sys
from contextlib import suppress
from types import ModuleType

logger = logging.getLogger(__name__)


def device_name(gpu: str | None) -> str:
    """What a worker that was given `gpu` really computes on."""
    if gpu is None:
        return "cpu"
    from dirichlens_torch.device import cuda_fault

    if fault := cuda_fault():
        logger.warning("The worker for GPU %s uses the CPU. %s", gpu, fault)
        return "cpu"
    return f"cuda {gpu}"


def free_memory() -> None:
    """Give back what earlier jobs held, which PyTorch would keep from other programs."""
    if cuda := _cuda_in_use():
        # A network and its optimizer refer to each other, so their tensors outlast the last use.
        gc.collect()
        with suppress(RuntimeError):  # `exit_if_broken` deals with it.
            cuda.empty_cache()


def exit_if_broken() -> None:
    """After an illegal access or a failed assertion, every CUDA call fails until the process has ended."""
    if cuda := _cuda_in_use():
        try:
            cuda.synchronize()
        except RuntimeError as error:
            logger.error("This worker ends, since its GPU keeps failing: %s", error)
            os._exit(1)


def _cuda_in_use() -> ModuleType | None:
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda and cuda.is_initialized() else None
