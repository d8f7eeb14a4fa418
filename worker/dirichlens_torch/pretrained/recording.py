"""What showing images and showing text to a pretrained model have in common."""

from collections.abc import Callable
from typing import Any

from dirichlens.studies.options import PretrainedStudy
from dirichlens_torch.probing.activations import Activations
from dirichlens_torch.probing.extraction import record
from dirichlens_torch.probing.recorder import RowOptions


class ModelRecorder:
    def __init__(self, model: Any, study: PretrainedStudy) -> None:
        self._model, self._layers = model, study.layers
        self._rows = RowOptions(pool=study.pool, skip_first_token=study.skip_first_token)
        self.notices: dict[str, list[str]] = {}
        """Each layer's, from the first batch that could tell."""

    def _extract(self, batches: Any, mask: Callable[[Any], Any] | None = None) -> Activations:
        rows, notices = record(self._model, batches, self._layers, self._rows, mask)
        self.notices = notices | self.notices
        return rows
