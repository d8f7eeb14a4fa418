"""Along which axis a tensor holds its units, which a shape alone does not tell."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.utils.weak import WeakTensorKeyDictionary

from dirichlens_torch.probing.layers import CONVOLUTIONS

_CHANNELS_FIRST = (*CONVOLUTIONS, nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.GroupNorm)
_CHANNELS_LAST = (nn.Linear, nn.Embedding, nn.RNNBase, nn.MultiheadAttention)
_NORMS = (nn.LayerNorm, nn.RMSNorm)


class Units(NamedTuple):
    axis: int
    sure: bool
    """Whether a layer's weights showed it. Otherwise it is the usual one."""


class UnitAxes:
    """What one forward pass has shown. An axis is 1, for channels first, or -1."""

    def __init__(self) -> None:
        self._known = WeakTensorKeyDictionary()
        # Of the last layer with weights: its output's axes, which of them held its units, and how many.
        self._axes, self._axis, self._units = 0, -1, 0

    def observe(self, module: nn.Module, given: Tensor | None, values: Tensor | None) -> None:
        """Learn from the call in which `module` made `values` of `given`."""
        if values is None or values.ndim < 3:
            return
        if (axis := self._written_along(module, given, values)) is not None:
            self._axes, self._axis, self._units = values.ndim, axis, values.shape[axis]
            self._known[values] = axis
            if given is not None and given.ndim == values.ndim:
                self._known.setdefault(given, axis)
        elif values not in self._known and (axis := self._inherited(given, values)) is not None:
            self._known[values] = axis

    def of(self, values: Tensor) -> Units:
        """The axis of the units in `values`."""
        if values.ndim < 3:
            return Units(-1, sure=True)
        usual = -1 if values.ndim == 3 else 1
        likely = self._axis if values.ndim == self._axes else usual
        # A block may have permuted its axes since the last layer that was seen.
        by_size = next((axis for axis in (likely, -likely) if values.shape[axis] == self._units), usual)
        return Units(self._known.get(values, by_size), sure=values in self._known)

    def _written_along(self, module: nn.Module, given: Tensor | None, values: Tensor) -> int | None:
        if isinstance(module, _CHANNELS_FIRST + _CHANNELS_LAST):
            return 1 if isinstance(module, _CHANNELS_FIRST) else -1
        weight = None if any(module.children()) else getattr(module, "weight", None)
        units = module.normalized_shape if isinstance(module, _NORMS) else getattr(weight, "shape", ())
        if len(units) != 1:
            return None
        if type(module) in _NORMS:
            return -1
        # Any other module with a weight for each unit, such as ConvNeXt's norm, may take channels first.
        likely = -1 if given is None else self._known.get(given, -1)
        return next((axis for axis in (likely, -likely) if values.shape[axis] == units[0]), None)

    def _inherited(self, given: Tensor | None, values: Tensor) -> int | None:
        """A view is traced by its strides. A residual block or an activation keeps its input's axes."""
        sources = [source for source in (values._base, given) if source is not None and source in self._known]
        for source in sources:
            if source.data_ptr() == values.data_ptr():
                units = source.shape[self._known[source]], source.stride(self._known[source])
                # Units that are split among heads still lie side by side.
                split = values.ndim > source.ndim and self._known[source] == -1 and values.stride(-1) == 1
                return next(
                    (axis for axis in (-1, 1) if (values.shape[axis], values.stride(axis)) == units),
                    -1 if split else None,
                )
        return self._known.get(given) if given is not None and given.shape == values.shape else None
