"""Networks for Dirichlens: record any model's layers, run studies, and fit Gaussian-process models.

The names in ``__all__`` are the public interface; every submodule is private. They are listed in
``__init__.pyi`` and imported on first use, so that recording layers loads neither GPyTorch nor transformers.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
