"""Make the data of the headline benchmarks: fashion.npy, its classes.npy, and a settled partition, start.npy.

    pip install timm
    python -m benchmarks.fashion_data FOLDER

It downloads `timm/resnet18.a1_in1k`, and Fashion-MNIST (Zalando Research's) unless that is already here.
"""

from pathlib import Path

import click
import numpy as np
import timm
import torch
from sklearn.cluster import KMeans
from torch.nn.functional import interpolate

import dirichlens as dl
from benchmarks.sampler_data import principal
from dirichlens_torch.data.catalogue import load_named


@torch.inference_mode()
def activations(rows):
    """The last stage, averaged over space, for the first training images at 64 x 64 pixels."""
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    mean, std = (torch.tensor(model.pretrained_cfg[name])[:, None, None] for name in ("mean", "std"))
    grey = torch.tensor(load_named("fashion-mnist").train.pixels[:rows]).permute(0, 3, 1, 2) / 255
    resized = (interpolate(batch, size=64, mode="bilinear") for batch in grey.split(256))
    return torch.cat([model((batch - mean) / std) for batch in resized]).double().numpy()


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--rows", default=25_600, show_default=True, type=click.IntRange(65, 60_000))
def main(folder, rows):
    X = principal(activations(rows), 64).astype(np.float32)
    chain = dl.Chain(X, init=KMeans(60, n_init=1, random_state=0).fit_predict(X), alpha=1.0).step(40)
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "fashion.npy", X)
    np.save(folder / "classes.npy", load_named("fashion-mnist").train.labels[:rows])
    np.save(folder / "start.npy", chain.labels)
    print(f"{rows} x 64, in {chain.components} components")


if __name__ == "__main__":
    main()
