"""The loops that a PyTorch tutorial would write, as baselines. Each ends by reading from the device."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from dirichlens.studies.options import VaeStudy
from dirichlens.studies.plan import CnnNetwork
from dirichlens_torch.checking.models import as_inputs, image_model
from dirichlens_torch.cnn.network import classifier
from dirichlens_torch.data.dataset import SplitImages
from dirichlens_torch.vae.network import VaeModel, as_unit_images
from dirichlens_torch.vae.penalties import kl_penalty

Loop = Callable[[], object]


class _Augmented(TensorDataset):
    """A random crop and flip of each example as it is fetched, as torchvision's transforms do it."""

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        image, label = (tensor[index] for tensor in self.tensors)
        side = image.shape[1]
        top, left = torch.randint(2 * (side // 8) + 1, (2,)).tolist()
        image = functional.pad(image, [side // 8] * 4)[:, top : top + side, left : left + side]
        return image.flip(2) if torch.rand(()) < 0.5 else image, label


def plain_cnn(data: SplitImages, network: CnnNetwork, batch: int, device: torch.device) -> Loop:
    images, labels = as_inputs(data.train), torch.tensor(data.train.labels)
    _, channels, side, _ = images.shape
    model = classifier(network.architecture, side=side, channels=channels, classes=len(data.classes)).to(
        device
    )
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, nesterov=True, weight_decay=1e-6)
    examples = (_Augmented if network.augmented else TensorDataset)(images, labels)
    return _epoch(examples, batch, optimiser, lambda x, y: functional.cross_entropy(model(x), y), device)


def plain_vae(data: SplitImages, study: VaeStudy, device: torch.device) -> Loop:
    images = as_unit_images(torch.tensor(data.train.pixels)).contiguous()
    model = VaeModel(study, side=images.shape[2], channels=images.shape[1]).to(device)

    def loss(batch: Tensor) -> Any:
        mean, log_variance, _, decoded = model(batch)
        return (decoded - batch).square().sum() / len(batch) + kl_penalty(mean, log_variance)

    optimiser = torch.optim.Adam(model.parameters(), lr=study.learning_rate)
    return _epoch(TensorDataset(images), study.batch_size, optimiser, loss, device)


def _epoch(
    examples: TensorDataset,
    batch: int,
    optimiser: torch.optim.Optimizer,
    loss: Callable[..., Tensor],
    device: torch.device,
) -> Loop:
    feeding: dict[str, Any] = {"num_workers": 4, "pin_memory": True, "persistent_workers": True}
    loader = DataLoader(
        examples, batch, shuffle=True, drop_last=True, **feeding if device.type == "cuda" else {}
    )

    def epoch() -> float:
        for tensors in loader:
            optimiser.zero_grad()
            value = loss(*(each.to(device) for each in tensors))
            value.backward()
            optimiser.step()
        return value.item()

    return epoch


def to_extract(data: SplitImages, device: torch.device) -> tuple[nn.Module, list[str], tuple[Tensor, ...]]:
    """A model, its convolutions' names, and batches."""
    model = image_model("11x128", data.train.pixels.shape[1]).to(device)
    return model, [f"conv{number}" for number in range(1, 12)], as_inputs(data.train).split(256)


def plain_extraction(data: SplitImages, device: torch.device) -> Loop:
    model, layers, batches = to_extract(data, device)
    kept: dict[nn.Module, list[Tensor]] = {model.get_submodule(name): [] for name in layers}
    for module in kept:
        module.register_forward_hook(lambda layer, _, output: kept[layer].append(output.mean((2, 3)).cpu()))

    def record() -> list[Tensor]:
        for parts in kept.values():
            parts.clear()
        with torch.no_grad():
            for batch in batches:
                model(batch.to(device))
        return [torch.cat(parts) for parts in kept.values()]

    return record
