"""Training throughput, against a plain PyTorch loop with a DataLoader on the same network and device.

    python -m benchmarks.training [--dataset fashion-mnist] [--threads 1]

The target is at least 1x on the CPU and 2x on a GPU. Our time includes the test accuracy after each epoch and
the checkpoint; the plain loop has neither, and its images are standardised before its clock starts.
"""

import argparse
import statistics
import time
from functools import partial

import torch
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from dirichlens.studies.options import CnnStudy
from dirichlens.studies.plan import CnnNetwork
from dirichlens_torch.cnn.network import classifier
from dirichlens_torch.cnn.training import CnnTraining
from dirichlens_torch.data.catalogue import load_named
from dirichlens_torch.device import default_device, half_precision

CASES = [("8x64", "true", 128), ("8x64", "augmented", 128), ("11x128", "true", 512)]


class Augmented(TensorDataset):
    """A random crop and flip of each example as it is fetched, as torchvision's transforms do it."""

    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        side = image.shape[1]
        top, left = torch.randint(2 * (side // 8) + 1, (2,)).tolist()
        image = functional.pad(image, [side // 8] * 4)[:, top : top + side, left : left + side]
        return image.flip(2) if torch.rand(()) < 0.5 else image, label


def plain_loop(data, architecture, condition, batch_size, device):
    images = torch.tensor(data.train.pixels).permute(0, 3, 1, 2).float()
    images = ((images - images.mean()) / images.std()).clone(memory_format=torch.contiguous_format)
    examples = (Augmented if condition == "augmented" else TensorDataset)(
        images, torch.tensor(data.train.labels)
    )
    feeding = (
        {"num_workers": 4, "pin_memory": True, "persistent_workers": True} if device.type == "cuda" else {}
    )
    loader = DataLoader(examples, batch_size, shuffle=True, drop_last=True, **feeding)
    _, channels, side, _ = images.shape
    model = classifier(architecture, side=side, channels=channels, classes=len(data.classes)).to(device)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, nesterov=True, weight_decay=1e-6)

    def epoch():
        for batch, labels in loader:
            optimiser.zero_grad()
            loss = functional.cross_entropy(model(batch.to(device)), labels.to(device))
            loss.backward()
            optimiser.step()
        loss.item()

    return epoch


def our_loop(data, architecture, condition, batch_size, device, *, mixed_precision):
    study = CnnStudy(epochs=60, batch_size=batch_size, mixed_precision=mixed_precision)
    training = CnnTraining(study, CnnNetwork(architecture, condition, 1), data, device)

    def epoch():
        training._train(training.step + training.steps_per_epoch, float("inf"))
        training.checkpoint()

    return epoch


def seconds(epoch, clock):
    began = clock()
    epoch()
    return clock() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dataset", default="fashion-mnist")
    parser.add_argument(
        "--examples", type=int, help="in an epoch; by default 2,048 on the CPU and all on a GPU"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    device = default_device()
    count = arguments.examples or (2048 if device.type == "cpu" else None)
    data = load_named(arguments.dataset).sample(count, None, seed=0)
    # One thread's processor time is its elapsed time on an idle machine, whatever else is running.
    clock = time.process_time if (device.type, arguments.threads) == ("cpu", 1) else time.perf_counter
    loops = [plain_loop, partial(our_loop, mixed_precision=False), partial(our_loop, mixed_precision=True)]

    print(
        f"Examples per second on {device}, {arguments.threads} thread(s), mixing in {half_precision(device)}"
    )
    print("| Network | Batch | Plain loop | Ours, float32 | Ours, mixed precision |\n|---|---|---|---|---|")
    for architecture, condition, batch_size in CASES:
        epochs = [loop(data, architecture, condition, batch_size, device) for loop in loops]
        # In turns, so that a busy spell slows all alike. The first round only warms up.
        _, *rounds = ([seconds(epoch, clock) for epoch in epochs] for _ in range(1 + arguments.repeats))
        seen = len(data.train) // batch_size * batch_size
        plain, *ours = (seen / statistics.median(times) for times in zip(*rounds, strict=True))
        cells = " | ".join(f"{rate:,.0f} ({rate / plain:.2f}x)" for rate in ours)
        print(f"| {architecture}, {condition} | {batch_size} | {plain:,.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
