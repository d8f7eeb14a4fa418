"""Showing images to a pretrained model."""

import inspect
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.studies.options import PretrainedStudy
from dirichlens_torch.data.dataset import brightness
from dirichlens_torch.pretrained.loading import SAFELY, explained
from dirichlens_torch.pretrained.recording import ModelRecorder
from dirichlens_torch.probing.activations import Activations

Inputs = dict[str, torch.Tensor]

_MOST_EXTRA_TOKENS = 5


class ImageRecorder(ModelRecorder):
    """A model together with its own preprocessing."""

    def __init__(self, name: str, folder: Path, model: Any, study: PretrainedStudy) -> None:
        super().__init__(model, study)
        self._name = name
        with explained(f"The model {name} has no usable preprocessing for images"):
            self._preprocess = _load_processor(folder, model.config.model_type)
        self._arguments = inspect.signature(model.forward).parameters

    def record(self, examples: list[Image.Image]) -> Activations:
        inputs = list(map(self._inputs, examples))
        rows = self._extract(_by_size(inputs))
        rows._brightness = np.array([brightness(np.asarray(each)) for each in examples])[rows.example]
        if rows.position is not None:
            shapes = np.array([each["pixel_values"].shape[-2:] for each in inputs])
            square = (shapes[:, 0] == shapes[:, 1]) & (inputs[0]["pixel_values"].ndim == 4)
            rows._boxes = _boxes(rows.example, rows.position, square)
        return rows

    def _batches(self, examples: list[Image.Image]) -> Iterator[Inputs]:
        return _by_size(list(map(self._inputs, examples)))

    def as_seen(self, image: Image.Image) -> Image.Image:
        """The image as the model's preprocessing crops it, which is what its patches are parts of."""
        pixels = self._inputs(image)["pixel_values"][0].float()
        if pixels.ndim != 3 or len(pixels) != 3:
            return image
        mean, spread = (getattr(self._preprocess, name, None) for name in ("image_mean", "image_std"))
        pixels = pixels.permute(1, 2, 0)
        if getattr(self._preprocess, "do_normalize", False) and mean is not None and spread is not None:
            pixels = pixels * torch.tensor(spread) + torch.tensor(mean)
        low, high = min(float(pixels.min()), 0), max(float(pixels.max()), 1)
        return Image.fromarray((255 * (pixels - low) / (high - low)).round().byte().numpy())

    def _inputs(self, image: Image.Image) -> Inputs:
        inputs = self._preprocess(images=image, return_tensors="pt")
        pixels = inputs["pixel_values"]
        if len(pixels) != 1 or pixels.ndim > 4:
            raise InputError(
                f"{self._name} takes an image as several tiles or frames, which a study cannot put together. "
                "Record its layers with dirichlens_torch.extract."
            )
        return {name: value for name, value in inputs.items() if name in self._arguments}


def _boxes(example: Array, position: Array, square: Array) -> Array:
    """A square image's patches are a square, in reading order, after any class or register tokens."""
    counts = np.zeros(len(square), np.int64)
    np.maximum.at(counts, example, position + 1)
    side = np.sqrt(counts[example]).astype(np.int64)
    patch = position - (counts[example] - side**2)
    top, left = np.divmod(patch, side)
    known = square[example] & (patch >= 0) & (counts[example] - side**2 <= _MOST_EXTRA_TOKENS)
    return np.where(known[:, None], np.c_[left, top, left + 1, top + 1] / side[:, None], np.nan).astype(
        np.float32
    )


def _by_size(examples: list[Inputs]) -> Iterator[Inputs]:
    """Only equal sizes share a batch: padding would enter the average over space."""
    for _, run in groupby(examples, key=lambda each: each["pixel_values"].shape):
        alike = list(run)
        yield {name: torch.cat([inputs[name] for inputs in alike]) for name in alike[0]}


def _load_processor(folder: Path, family: str) -> Any:
    from transformers import AutoImageProcessor, ViTImageProcessorPil

    # DINOv3's own needs torchvision, for the same resizing and scaling as ViT's.
    if family.startswith("dinov3"):
        return ViTImageProcessorPil.from_pretrained(folder, local_files_only=True)
    return AutoImageProcessor.from_pretrained(folder, backend="pil", **SAFELY)
