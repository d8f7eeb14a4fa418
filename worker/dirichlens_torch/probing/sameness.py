"""Telling a table of positions from a layer. It can have a batch's shape, but is alike for all examples."""

from torch import Tensor

from dirichlens_torch.probing.batches import Batch
from dirichlens_torch.probing.pooling import Output
from dirichlens_torch.probing.trials import overlap


class Sameness:
    """Compares every example with the first, in each layer until one differs."""

    def __init__(self) -> None:
        self._first: dict[str | None, Tensor] = {}
        self._differing: set[str | None] = set()

    def see(self, key: str | None, output: Output) -> None:
        for example in range(len(output.values)):
            if key in self._differing:
                return
            own = output.of(example)
            if key not in self._first:
                self._first[key] = own.clone()
            elif not Tensor.equal(*overlap(self._first[key], own)):
                self._differing.add(key)
                del self._first[key]

    def see_inputs(self, batch: Batch) -> None:
        """Where the examples themselves begin alike, a layer may too."""
        for name, axis in batch.example_axes.items():
            value = batch.inputs[name]
            along = next((each for each in batch.sequences.values() if name in each.inputs), None)
            if axis == 0 and value.ndim > 1 and "mask" not in name:
                if along is None:
                    return self.see(None, Output(value))
                return self.see(None, Output(value.movedim(along.inputs[name][0], 1), along.counted))
        return None

    def tables(self) -> list[str]:
        """The layers that changed from position to position, but never from example to example."""
        if None not in self._differing:
            return []
        return [
            key
            for key, first in self._first.items()
            if key is not None and first.ndim > 1 and not bool((first == first[0]).all())
        ]
