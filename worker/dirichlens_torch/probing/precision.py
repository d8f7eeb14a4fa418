"""Recording in the precision that the weights have."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn off TF32 and its kin, whose rounding to 10 bits or fewer would pass for further dimensions.

    Since PyTorch 2.9 there is an old and a new set of switches. Both are set, because reading an old one,
    as `cudnn.flags` does inside some models, raises an error while they disagree.
    """
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    new = []
    if hasattr(cudnn, "conv"):
        new = [cudnn, cudnn.conv, cudnn.rnn, backends.cuda.matmul, mkldnn.matmul, mkldnn.conv, mkldnn.rnn]
    with ExitStack() as undo:
        for switch in reversed(new):
            undo.callback(_put_back, switch, switch.fp32_precision)
        for switch in new:
            switch.fp32_precision = "ieee"
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        try:
            allowed = cudnn.allow_tf32
        except RuntimeError:  # It disagrees with the new switches, which are off.
            allowed = True
        undo.callback(setattr, cudnn, "allow_tf32", allowed)
        cudnn.allow_tf32 = False
        for switch in new:
            switch.fp32_precision = "ieee"
        yield


def _put_back(switch: Any, precision: str) -> None:
    """A switch that followed a wider one goes on following it."""
    switch.fp32_precision = "none"
    if switch.fp32_precision != precision:
        switch.fp32_precision = precision
