"""Recording in the precision that the weights have."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


@contextmanager
def exact_convolutions() -> Iterator[None]:
    """Keep cuDNN from TF32, its default, whose rounding to 10 bits would pass for further dimensions."""
    cudnn: Any = torch.backends.cudnn
    with ExitStack() as undo:
        if not hasattr(cudnn, "conv"):
            # Only before PyTorch 2.9: since then `flags` raises in a program that sets `fp32_precision`.
            undo.enter_context(cudnn.flags(enabled=True, allow_tf32=False))
        else:
            # The wider setting first: once the narrower has been written, it never inherits again.
            for setting in (cudnn, cudnn.conv):
                if cudnn.conv.fp32_precision == "tf32":
                    undo.callback(setattr, setting, "fp32_precision", setting.fp32_precision)
                    setting.fp32_precision = "ieee"
        yield
