"""What showing images and showing text to a pretrained model have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dirichlens.studies.options import PretrainedStudy
from dirichlens_torch.probing.activations import Activations
from dirichlens_torch.probing.batches import Batch
from dirichlens_torch.probing.loaders import read_batches
from dirichlens_torch.probing.norms import measure_norms
from dirichlens_torch.probing.recorder import LayerRecorder, RowOptions
from dirichlens_torch.probing.ways import Batching


class ModelRecorder(ABC):
    """One recorder serves all of a study's batches, so that what it finds out about the model is kept."""

    _mask: Callable[[Any], Any] | None = None

    def __init__(self, model: Any, study: PretrainedStudy, batching: Batching = "auto") -> None:
        self._model = model
        self._rows = RowOptions(pool=study.pool, skip_first_token=study.skip_first_token, batching=batching)
        self.layers = LayerRecorder(model, study.layers, self._rows, strict=False)

    @abstractmethod
    def record(self, examples: list[Any]) -> Activations:
        """Each layer's rows for each example, the same whichever examples come with it."""

    @abstractmethod
    def _batches(self, examples: list[Any]) -> Iterable[Any]:
        """The model's inputs for these examples, in any order."""

    def weigh_first_token(self, groups: Iterable[list[Any]]) -> None:
        with self.layers.attached():
            self.layers.weigh_first_token(self._read(groups))

    def measure_norms(self, groups: Iterable[list[Any]]) -> None:
        """Only an untrained model has any to measure."""
        measure_norms(self._model, self._read(groups))

    def _read(self, groups: Iterable[list[Any]]) -> Iterator[Batch]:
        batches = (batch for examples in groups for batch in self._batches(examples))
        return (batch for batch, _ in read_batches(self._model, batches, self._mask))

    def _extract(self, batches: Iterable[Any]) -> Activations:
        with self.layers.attached():
            return self.layers.record(read_batches(self._model, batches, self._mask))
