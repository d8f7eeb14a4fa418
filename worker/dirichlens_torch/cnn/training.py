"""Training one classifier of a study, and recording its layers."""

import zlib
from collections import OrderedDict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.studies.options import CnnStudy
from dirichlens.studies.plan import CnnNetwork
from dirichlens_torch.cnn.augmentation import augment
from dirichlens_torch.cnn.network import Standardise, classifier
from dirichlens_torch.data.dataset import SplitImages, sample_rows
from dirichlens_torch.probing.extraction import extract
from dirichlens_torch.training import NetworkTraining, TrainingRow, derived_seed

_STATISTICS_EXAMPLES = 2000


class CnnTraining(NetworkTraining):
    """One copy of one architecture under one condition."""

    metrics = ("loss", "accuracy")

    def __init__(self, study: CnnStudy, network: CnnNetwork, data: SplitImages, device: torch.device) -> None:
        if data.train.labels is None or data.test.labels is None or len(data.classes) < 2:
            raise InputError("A CNN study needs at least two classes. Put each class's images in a folder.")
        self.study, self.network = study, network
        seed = derived_seed(
            study.seed, zlib.crc32(f"{network.architecture} {network.condition}".encode()), network.copy
        )
        super().__init__(study, data, seed, device, lambda: _build(study, network, data))
        labels = data.train.labels
        if network.random_labels:
            # Every copy memorises the same labels, so that their units can be pooled.
            labels = np.random.default_rng([study.seed, 2]).permutation(labels)
        self.labels = torch.tensor(labels, device=device)
        # Enough examples for a curve, and few enough to cost under a tenth of an epoch.
        checked = sample_rows(len(data.test), min(max(len(data.train) // 5, 250), 2000), seed=0)
        self._norm_examples = min(max(len(data.train) // 16, 128), 1024)
        self._checked = [
            torch.tensor(part[checked], device=device) for part in (data.test.pixels, data.test.labels)
        ]

    def _optimiser(self) -> torch.optim.Optimizer:
        optimiser = torch.optim.SGD(
            self.model.parameters(),
            lr=self.study.learning_rate,
            momentum=self.study.momentum,
            nesterov=self.study.momentum > 0,
            weight_decay=self.study.weight_decay,
            fused=True,
        )
        # Otherwise a first step that loss scaling skips leaves uninitialised memory as the momentum.
        for weight in self.model.parameters() if self.study.momentum else ():
            optimiser.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        return optimiser

    def _inputs(self, rows: Tensor) -> Tensor:
        pixels = self.pixels[rows]
        return augment(pixels, mirror=self.data.mirrors) if self.network.augmented else pixels

    def _measure(self, rows: Tensor) -> tuple[Tensor, ...]:
        pixels, labels = self._inputs(rows), self.labels[rows]
        with self.autocast():
            logits = self.model(pixels).float()
        return functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).float().mean()

    def _evaluate(self, epoch_ended: bool) -> TrainingRow:
        if not epoch_ended:
            return {"test_accuracy": None}
        pixels, labels = self._checked
        with torch.no_grad(), self.autocast():
            self._settle_norms(self._norm_examples)
            self.model.eval()
            guesses = torch.cat([self.model(batch).argmax(1) for batch in pixels.split(self.batch_size)])
        self.model.train()
        return {"test_accuracy": float((guesses == labels).float().mean())}

    def _activations(self) -> dict[int, Array]:
        """Each analysed convolution's output before batch norm, averaged over space, on the test examples."""
        names = {layer: f"network.conv{layer}" for layer in self.network.layers(self.study)}
        batches = torch.from_numpy(self.data.test.pixels).split(self.batch_size)
        recorded = extract(self.model, batches, list(names.values()))
        return {layer: recorded[name] for layer, name in names.items()}


def _build(study: CnnStudy, network: CnnNetwork, data: SplitImages) -> nn.Module:
    _, side, _, channels = data.train.pixels.shape
    sample = (
        torch.tensor(data.train.sample(_STATISTICS_EXAMPLES, seed=0).pixels).reshape(-1, channels).double()
    )
    dropout = study.dropout if network.dropout else 0.0
    return nn.Sequential(
        OrderedDict(
            standardise=Standardise(sample.mean(0), sample.std(0).clamp(min=1)),
            network=classifier(
                network.architecture, side=side, channels=channels, classes=len(data.classes), dropout=dropout
            ),
        )
    )
