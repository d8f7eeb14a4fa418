"""Recording a pretrained model's layers, one batch at a time."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dirichlens.arrays import Array
from dirichlens.recordings import Recording
from dirichlens.studies.options import PretrainedStudy
from dirichlens.studies.plan import layer_point
from dirichlens.studies.text_options import TextOptions
from dirichlens.tokens import EXAMPLES_TO_WEIGH
from dirichlens_torch.data.pictures import THUMBNAIL_SIDE, square
from dirichlens_torch.device import explained_memory
from dirichlens_torch.pretrained.examples import choose_examples
from dirichlens_torch.pretrained.hub import find_model
from dirichlens_torch.pretrained.images import ImageRecorder
from dirichlens_torch.pretrained.loading import load_model
from dirichlens_torch.pretrained.text import TextRecorder
from dirichlens_torch.probing.activations import Activations
from dirichlens_torch.training import derived_seed


@dataclass
class Settled:
    """What must stay the same, or be counted on, when a recording goes on in another process."""

    commit: str | None = None
    """Of a model from the hub."""
    skips_first: bool | None = None
    cut: int | None = 0
    """How many texts were too long, if that is known."""
    notices: list[str] = field(default_factory=list)


class PretrainedProbe(ExitStack):
    """A model together with the examples that it is shown. Closing it releases their file.

    `place` says which of the study's models it is. `untrained` counts that model's untrained copies from 1.
    """

    def __init__(
        self,
        study: PretrainedStudy,
        own: Path | None,
        device: torch.device,
        *,
        place: int = 0,
        untrained: int | None = None,
        text: TextOptions | None = None,
        datasets: Path | None = None,
        local_models: bool = True,
        private_models: bool = True,
        settled: Settled | None = None,
    ) -> None:
        super().__init__()
        self.study, self._name, self._untrained = study, study.models[place], untrained
        self.settled = settled = settled or Settled()
        with ExitStack() as files:
            self.examples = choose_examples(study, own, datasets, files, text)
            folder, commit, notices = find_model(
                self._name, settled.commit or study.revision, local=local_models, private=private_models
            )
            if settled.commit is None:
                settled.commit, settled.notices = commit, settled.notices + notices
            with explained_memory("Choose a smaller model."):
                seed = None if untrained is None else derived_seed(study.seed, untrained)
                self.model = load_model(self._name, folder, self.examples.modality, seed).to(device)
            recorder = ImageRecorder if self.examples.modality == "images" else TextRecorder
            self.recorder = recorder(self._name, folder, self.model, study)
            with explained_memory("Lower batch_size."):
                self.recorder.measure_norms(self._mixed_groups())
            self.push(files.pop_all())
        self.count = len(self.examples.rows)

    def _groups(self, start: int, stop: int) -> Iterator[list[Any]]:
        rows, size = self.examples.rows[start:stop], self.study.batch_size
        return (list(map(self.examples.fetch, rows[at : at + size])) for at in range(0, len(rows), size))

    def _mixed_groups(self) -> Iterator[list[Any]]:
        """Examples are often sorted by class, and a batch of one class has other statistics."""
        rows = np.random.default_rng(self.study.seed).permutation(self.examples.rows)
        groups = np.array_split(rows, max(len(rows) // self.study.batch_size, 1))
        return (list(map(self.examples.fetch, group)) for group in groups)

    def record(self, start: int) -> Activations:
        """Each layer's activations for the batch of examples that begins at `start`."""
        settled, layers = self.settled, self.recorder.layers
        [chosen] = self._groups(start, start + self.study.batch_size)
        with explained_memory("Lower batch_size or max_tokens."):
            if layers.skips_first is None and settled.skips_first is None:
                self.recorder.weigh_first_token(self._groups(0, EXAMPLES_TO_WEIGH))
                settled.skips_first, settled.notices = layers.skips_first, settled.notices + layers.notices
            elif layers.skips_first is None:
                layers.skips_first = settled.skips_first
            rows = self.recorder.record(chosen)
        if isinstance(self.recorder, TextRecorder) and settled.cut is not None:
            settled.cut += self.recorder.count_cut(chosen)
        rows.example += start
        return rows

    def recordings(self, rows: Activations, notices: Sequence[str] = ()) -> Iterator[Recording]:
        """From the joined rows of all batches."""
        labels = None if self.examples.labels is None else self.examples.labels[rows.example]
        tokens: dict[str, Any] = {"position": rows.position, "spans": rows._spans, "boxes": rows._boxes}
        known = replace(self.examples.origins.take(rows.example), **tokens)
        origins = known.with_attributes(rows.attributes | dict(known.attributes)).unless_plain()
        said = [*notices, *self.settled.notices]
        if isinstance(self.recorder, TextRecorder) and self.settled.cut:
            said.append(self.recorder.on_cutting(self.settled.cut, self.count))
        for name, values in rows.items():
            point = layer_point(self.study, self._name, list(rows), name, self._untrained)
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
