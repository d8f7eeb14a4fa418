"""Showing images to a pretrained model."""

import inspect
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from PIL import Image

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens_torch.pretrained.loading import SAFELY, explained
from dirichlens_torch.probing.extraction import extract


class ImageRecorder:
    """A model together with its own preprocessing."""

    def __init__(self, name: str, folder: Path, model: Any, layers: tuple[str, ...] | None) -> None:
        self._name, self._model, self._layers = name, model, layers
        with explained(f"The model {name} has no usable preprocessing for images"):
            self._preprocess = _load_processor(folder, model.config.model_type)
        self._arguments = inspect.signature(model.forward).parameters

    def record(self, images: list[Image.Image]) -> dict[str, Array]:
        """Each layer's row for each image."""
        # Only equal sizes share a batch: padding would enter the average over space.
        runs = groupby(map(self._inputs, images), key=lambda inputs: inputs["pixel_values"].shape)
        return extract(self._model, (_stacked(list(alike)) for _, alike in runs), self._layers)

    def _inputs(self, image: Image.Image) -> dict[str, torch.Tensor]:
        inputs = self._preprocess(images=image, return_tensors="pt")
        pixels = inputs["pixel_values"]
        if len(pixels) != 1 or pixels.ndim > 4:
            raise InputError(
                f"{self._name} takes an image as several tiles or frames, which a study cannot put together. "
                "Record its layers with dirichlens_torch.extract."
            )
        return {name: value for name, value in inputs.items() if name in self._arguments}


def _stacked(examples: list[dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
    return {name: torch.cat([inputs[name] for inputs in examples]) for name in examples[0]}


def _load_processor(folder: Path, family: str) -> Any:
    from transformers import AutoImageProcessor, ViTImageProcessorPil

    # DINOv3's own needs torchvision, for the same resizing and scaling as ViT's.
    if family.startswith("dinov3"):
        return ViTImageProcessorPil.from_pretrained(folder, local_files_only=True)
    return AutoImageProcessor.from_pretrained(folder, backend="pil", **SAFELY)
