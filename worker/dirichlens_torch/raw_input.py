"""The raw input as a control: the structure that the examples have before any network sees them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from dirichlens.arrays import Array
from dirichlens.attributes import LENGTH
from dirichlens.recordings import Recording
from dirichlens.steps import Step, Task, Work
from dirichlens.studies.options import CnnStudy, PretrainedStudy
from dirichlens.studies.plan import input_point
from dirichlens.studies.text_options import TextOptions
from dirichlens_torch.data.dataset import brightness
from dirichlens_torch.data.pictures import THUMBNAIL_SIDE, square, thumbnails
from dirichlens_torch.data.sources import study_data
from dirichlens_torch.pretrained.examples import choose_examples
from dirichlens_torch.pretrained.hub import find_model
from dirichlens_torch.pretrained.loading import explained
from dirichlens_torch.pretrained.text import load_tokenizer

_COMMONEST_TOKENS = 2048


def pixel_rows(pictures: Array) -> Array:
    """Grey pictures keep one channel."""
    grey = (pictures == pictures[..., :1]).all()
    return (pictures[..., :1] if grey else pictures).reshape(len(pictures), -1).astype(np.float32) / 255


def bags_of_tokens(texts: Sequence[Sequence[int]]) -> Array:
    """For each text, the share of its tokens that each of the commonest ones has."""
    counts = Counter(token for tokens in texts for token in tokens)
    columns = {token: column for column, (token, _) in enumerate(counts.most_common(_COMMONEST_TOKENS))}
    bags = np.zeros((len(texts), len(columns)), np.float32)
    for bag, tokens in zip(bags, texts, strict=True):
        np.add.at(bag, [columns[token] for token in tokens if token in columns], 1 / max(len(tokens), 1))
    return bags


class InputWork(Work):
    """One step, which hands on the same examples as the study's layers have."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def advance(self, seconds: float, threads: int) -> Step:
        settings = self._task.options["study"]
        recording, pictures = (
            self._of_cnn(CnnStudy.checked(**settings))
            if settings["kind"] == "cnn"
            else self._of_pretrained(PretrainedStudy.checked(**settings))
        )
        return Step(done=True, recordings=[recording], pictures=pictures)

    def checkpoint(self) -> bytes:
        return b""

    def _of_cnn(self, study: CnnStudy) -> tuple[Recording, Array]:
        data = study_data(study, self._task.site)
        pictures = thumbnails(data.test.pixels)
        point = input_point(study, "pixels")
        return Recording(point, pixel_rows(pictures), data.test_labels, origins=data.test.described), pictures

    def _of_pretrained(self, study: PretrainedStudy) -> tuple[Recording, Array | None]:
        site, text, pictures = self._task.site, TextOptions.stored_in(self._task.options), None
        with ExitStack() as files:
            examples = choose_examples(study, site.own_data(), site.datasets, files, text)
            if examples.modality == "images":
                side = min(THUMBNAIL_SIDE, *examples.fetch(examples.rows[0]).size)
                pictures = np.stack([square(examples.fetch(row), side) for row in examples.rows])
                point, values = input_point(study, "pixels"), pixel_rows(pictures)
                known: dict[str, Any] = {"brightness": list(map(brightness, pictures))}
            else:
                tokens = self._tokens(study, list(map(examples.fetch, examples.rows)))
                point, values = input_point(study, "tokens"), bags_of_tokens(tokens)
                known = {LENGTH: list(map(len, tokens))}
        origins = examples.origins.with_attributes(known | dict(examples.origins.attributes))
        return Recording(point, values, examples.labels, origins=origins), pictures

    def _tokens(self, study: PretrainedStudy, texts: list[str]) -> list[list[int]]:
        """As the first model splits them, without the marks that it adds to every text."""
        site, name = self._task.site, study.models[0]
        folder, _, _ = find_model(name, study.revision, local=site.serverless, private=site.private_models)
        with explained(f"The model {name} has no usable preprocessing for text"):
            tokenizer = load_tokenizer(folder)
        most = min(tokenizer.model_max_length, study.max_tokens) - tokenizer.num_special_tokens_to_add()
        return list(tokenizer(texts, add_special_tokens=False, truncation=True, max_length=most)["input_ids"])
