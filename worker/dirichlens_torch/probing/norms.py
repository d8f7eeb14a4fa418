"""Batch norm in an untrained model. Without the data's statistics, its layers would fade or blow up."""

from collections.abc import Iterable

import torch
from torch import nn
from torch.nn.modules.batchnorm import _NormBase

from dirichlens.errors import InputError
from dirichlens_torch.probing.batches import Batch

EXAMPLES_TO_MEASURE = 256
_MARK = "_dirichlens_unmeasured"


def mark_unmeasured(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, _NormBase) and module.track_running_stats:
            module.reset_running_stats()
            setattr(module, _MARK, True)


def unmeasured_norms(model: nn.Module) -> list[_NormBase]:
    """Those of a model from `untrained` that has seen no data since."""
    marked = [each for each in model.modules() if isinstance(each, _NormBase) and hasattr(each, _MARK)]
    return [] if any(norm.num_batches_tracked for norm in marked) else marked


def measure_norms(model: nn.Module, batches: Iterable[Batch]) -> None:
    """Give those norms the mean statistics of these batches, weighted by their examples."""
    if not (norms := unmeasured_norms(model)):
        return
    modes, momenta = {each: each.training for each in model.modules()}, [norm.momentum for norm in norms]
    model.eval()
    seen = 0
    try:
        for batch in batches:
            seen += batch.size
            for norm in norms:
                norm.training, norm.momentum = True, batch.size / seen
            args, kwargs = batch.arguments()
            try:
                with torch.no_grad():
                    model(*args, **kwargs)
            except ValueError as error:
                if "more than 1" not in str(error):
                    raise
                if seen == batch.size:
                    raise InputError(
                        "An untrained model's batch norm is measured on the first batches, which need "
                        "several examples each."
                    ) from error
            if seen >= EXAMPLES_TO_MEASURE:
                break
        for norm in norms if seen else ():
            delattr(norm, _MARK)
    finally:
        for module, training in modes.items():
            module.training = training
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum
