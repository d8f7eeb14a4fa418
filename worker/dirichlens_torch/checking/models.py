"""Models and inputs to check with, made from seeds so that nothing is downloaded."""

import numpy as np
import torch
from torch import Tensor, nn

from dirichlens.steps import GivenInput
from dirichlens_torch.cnn.network import classifier
from dirichlens_torch.data.dataset import Images, SplitImages

_CLASSES, _WORDS = 10, 50


def pictures(count: int, side: int) -> SplitImages:
    """Each class is one coloured picture under noise."""
    random, labels = np.random.default_rng(0), np.arange(count) % _CLASSES
    patterns = random.integers(0, 64, (_CLASSES, side, side, 3), np.uint8)
    patterns += random.integers(0, 128, (_CLASSES, 1, 1, 3), np.uint8)
    images = Images(patterns[labels] + random.integers(0, 64, (count, side, side, 3), np.uint8), labels)
    return SplitImages(images, images.sample(count // 5, seed=0), tuple(map(str, range(_CLASSES))))


def image_model(architecture: str, side: int) -> nn.Module:
    torch.manual_seed(0)
    return classifier(architecture, side=side, channels=3, classes=_CLASSES).eval()


def as_inputs(images: Images) -> Tensor:
    standardised = torch.tensor(images.pixels).permute(0, 3, 1, 2).float()
    return ((standardised - standardised.mean()) / standardised.std()).contiguous()


class TextModel(nn.Module):
    """Words and positions, then a transformer that masks padding."""

    def __init__(self) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.words, self.positions = nn.Embedding(_WORDS, 32), nn.Embedding(12, 32)
        self.blocks = nn.ModuleList(nn.TransformerEncoderLayer(32, 4, 64, batch_first=True) for _ in range(2))

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        places = torch.arange(input_ids.shape[1], device=input_ids.device).expand_as(input_ids)
        hidden: Tensor = self.words(input_ids) + self.positions(places)
        for block in self.blocks:
            hidden = block(hidden, src_key_padding_mask=attention_mask == 0)
        return hidden


def texts() -> dict[str, Tensor]:
    """One batch for `TextModel`, of texts that differ in length."""
    random = np.random.default_rng(0)
    real = np.arange(12) < random.integers(3, 13, (16, 1))
    ids = random.integers(1, _WORDS, real.shape) * real
    return {"input_ids": torch.tensor(ids), "attention_mask": torch.tensor(real).long()}


def units(rows: int, columns: int) -> GivenInput:
    """Noisy smooth functions, each of one of two latent dimensions."""
    random = np.random.default_rng(0)
    latents = random.normal(size=(rows, 2))[:, np.arange(columns) % 2]
    values = np.sin(latents + random.normal(size=columns)) + random.normal(size=(rows, columns)) / 10
    return GivenInput("units", values)
