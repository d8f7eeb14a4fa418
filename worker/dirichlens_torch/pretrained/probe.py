"""Recording a pretrained model's layers, one batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from dirichlens.arrays import Array
from dirichlens.studies.options import PretrainedStudy
from dirichlens.studies.plan import Point
from dirichlens.studies.text_options import TextOptions
from dirichlens_torch.data.pictures import THUMBNAIL_SIDE, square
from dirichlens_torch.device import explained_memory
from dirichlens_torch.pretrained.examples import choose_examples
from dirichlens_torch.pretrained.hub import model_folder
from dirichlens_torch.pretrained.images import ImageRecorder
from dirichlens_torch.pretrained.loading import load_model
from dirichlens_torch.pretrained.text import TextRecorder
from dirichlens_torch.probing.precision import exact_convolutions


def join(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """Stack consecutive examples' activations, in the layers that all of them have."""
    layers = [name for name in parts[0] if all(name in part for part in parts)]
    return {name: np.concatenate([part[name] for part in parts]) for name in layers}


class PretrainedProbe(ExitStack):
    """A model together with the examples that it is shown. Closing it releases their file."""

    def __init__(
        self,
        study: PretrainedStudy,
        own: Path | None,
        device: torch.device,
        *,
        text: TextOptions | None = None,
        datasets: Path | None = None,
        local_models: bool = True,
    ) -> None:
        super().__init__()
        self.study = study
        with ExitStack() as files:
            self.examples = choose_examples(study, own, datasets, files, text)
            folder = model_folder(study.model, study.revision, local=local_models)
            with explained_memory("Choose a smaller model."):
                self.model = load_model(study.model, folder, self.examples.modality).to(device)
            self._recorder = (
                ImageRecorder(study.model, folder, self.model, study.layers)
                if self.examples.modality == "images"
                else TextRecorder(study.model, folder, self.model, study.layers, study.max_tokens)
            )
            self.push(files.pop_all())
        self.count = len(self.examples.rows)

    def record(self, start: int) -> dict[str, Array]:
        """Each layer's activations for the batch of examples that begins at `start`."""
        chosen = [
            self.examples.fetch(row) for row in self.examples.rows[start : start + self.study.batch_size]
        ]
        with explained_memory("Lower batch_size or max_tokens."), exact_convolutions():
            return self._recorder.record(chosen)

    def representations(
        self, parts: Sequence[Mapping[str, Array]]
    ) -> Iterator[tuple[Point, Array, Array | None]]:
        """Join what `record` gave: each layer's point on the curve, its matrix and its rows' labels."""
        study = self.study
        for position, (name, values) in enumerate(join(parts).items(), start=1):
            point = Point(name, study.view, study.model, position, name, study.analysis)
            yield (
                (point, values, self.examples.labels) if study.view == "examples" else (point, values.T, None)
            )

    def thumbnails(self) -> Array | None:
        """A small picture for each row of the representations, where rows are images."""
        if self.examples.modality != "images" or self.study.view != "examples":
            return None
        return np.stack([square(self.examples.fetch(row), THUMBNAIL_SIDE) for row in self.examples.rows])
