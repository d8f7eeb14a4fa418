"""Recording a pretrained model's layers, one batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dirichlens.arrays import Array
from dirichlens.recordings import Recording
from dirichlens.studies.options import PretrainedStudy
from dirichlens.studies.plan import layer_point
from dirichlens.studies.text_options import TextOptions
from dirichlens_torch.data.pictures import THUMBNAIL_SIDE, square
from dirichlens_torch.device import explained_memory
from dirichlens_torch.pretrained.examples import choose_examples
from dirichlens_torch.pretrained.hub import model_folder
from dirichlens_torch.pretrained.images import ImageRecorder
from dirichlens_torch.pretrained.loading import load_model
from dirichlens_torch.pretrained.text import TextRecorder
from dirichlens_torch.probing.activations import Activations


class PretrainedProbe(ExitStack):
    """A model together with the examples that it is shown. Closing it releases their file.

    `place` says which of the study's models it is.
    """

    def __init__(
        self,
        study: PretrainedStudy,
        own: Path | None,
        device: torch.device,
        *,
        place: int = 0,
        text: TextOptions | None = None,
        datasets: Path | None = None,
        local_models: bool = True,
    ) -> None:
        super().__init__()
        self.study, self._name = study, study.models[place]
        with ExitStack() as files:
            self.examples = choose_examples(study, own, datasets, files, text)
            folder = model_folder(self._name, study.revision, local=local_models)
            with explained_memory("Choose a smaller model."):
                self.model = load_model(self._name, folder, self.examples.modality).to(device)
            recorder = ImageRecorder if self.examples.modality == "images" else TextRecorder
            self.recorder = recorder(self._name, folder, self.model, study)
            self.push(files.pop_all())
        self.count = len(self.examples.rows)

    def record(self, start: int) -> Activations:
        """Each layer's activations for the batch of examples that begins at `start`."""
        chosen = [
            self.examples.fetch(row) for row in self.examples.rows[start : start + self.study.batch_size]
        ]
        with explained_memory("Lower batch_size or max_tokens."):
            rows = self.recorder.record(chosen)
        rows.example += start
        return rows

    def recordings(self, rows: Activations, notices: Mapping[str, Sequence[str]]) -> Iterator[Recording]:
        """From the joined rows of all batches."""
        labels = None if self.examples.labels is None else self.examples.labels[rows.example]
        tokens: dict[str, Any] = {"position": rows.position, "spans": rows._spans, "boxes": rows._boxes}
        origins = replace(self.examples.origins.take(rows.example), **tokens).unless_plain()
        for name, values in rows.items():
            point, said = layer_point(self.study, self._name, list(rows), name), notices.get(name, ())
            if self.study.view == "examples":
                yield Recording(point, values, labels, said, origins=origins)
            else:
                yield Recording(point, values.T, None, said)

    def thumbnails(self, rows: Activations) -> Array | None:
        """A small picture of each example that has rows, where examples are images."""
        if not isinstance(self.recorder, ImageRecorder) or self.study.view != "examples":
            return None
        images = map(self.examples.fetch, self.examples.rows[np.unique(rows.example)])
        images = images if rows.position is None else map(self.recorder.as_seen, images)
        return np.stack([square(image, THUMBNAIL_SIDE) for image in images])
