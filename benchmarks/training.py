"""Training throughput, against a plain PyTorch loop with a DataLoader on the same network and device.

    python -m benchmarks.training [--dataset fashion-mnist] [--threads 1]

The target is at least 1x on the CPU and 2x on a GPU. Our time includes the test accuracy after each epoch and
the checkpoint; the plain loop has neither, and its images are standardised before its clock starts.
"""

import argparse
import time
from functools import partial

import torch

from dirichlens_torch.checking.plain import plain_cnn
from dirichlens_torch.checking.speed import CNNS, median_seconds, our_cnn
from dirichlens_torch.data.catalogue import load_named
from dirichlens_torch.device import default_device, half_precision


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
    loops = [plain_cnn, partial(our_cnn, mixed_precision=False), partial(our_cnn, mixed_precision=True)]

    print(
        f"Examples per second on {device}, {arguments.threads} thread(s), mixing in {half_precision(device)}"
    )
    print("| Network | Batch | Plain loop | Ours, float32 | Ours, mixed precision |\n|---|---|---|---|---|")
    for network, batch_size in CNNS:
        epochs = [loop(data, network, batch_size, device) for loop in loops]
        seen = len(data.train) // batch_size * batch_size
        plain, *ours = (seen / seconds for seconds in median_seconds(epochs, arguments.repeats, clock))
        cells = " | ".join(f"{rate:,.0f} ({rate / plain:.2f}x)" for rate in ours)
        name = f"{network.architecture}, {network.condition}"
        print(f"| {name} | {batch_size} | {plain:,.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
