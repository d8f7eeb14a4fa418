"""Shapes and parameter counts, from the paper's tables written out rather than from the code's rule."""

import pytest
import torch
from torch import nn

from dirichlens.studies.options import PAPER_ARCHITECTURES, VaeStudy
from dirichlens_torch.cnn.network import classifier
from dirichlens_torch.vae.network import VaeModel

CHANNELS = {
    "11x512": [64, 64, 128, 128, 128, 256, 256, 256, 512, 512, 512],
    "11x384": [48, 48, 96, 96, 96, 192, 192, 192, 384, 384, 384],
    "11x256": [32, 32, 64, 64, 64, 128, 128, 128, 256, 256, 256],
    "11x192": [24, 24, 48, 48, 48, 96, 96, 96, 192, 192, 192],
    "11x128": [16, 16, 32, 32, 32, 64, 64, 64, 128, 128, 128],
    "8x256": [64, 64, 128, 128, 128, 256, 256, 256],
    "8x192": [48, 48, 96, 96, 96, 192, 192, 192],
    "8x128": [32, 32, 64, 64, 64, 128, 128, 128],
    "11x64": [8, 8, 16, 16, 16, 32, 32, 32, 64, 64, 64],
    "8x64": [16, 16, 32, 32, 32, 64, 64, 64],
    "8x32": [8, 8, 16, 16, 16, 32, 32, 32],
}
SIDES = {
    (11, 32): [32, 32, 16, 16, 16, 8, 8, 8, 4, 4, 4],
    (11, 42): [42, 42, 21, 21, 21, 11, 11, 11, 6, 6, 3],
    (8, 32): [32, 32, 16, 16, 16, 8, 8, 8],
    (8, 42): [42, 42, 21, 21, 21, 11, 11, 6],
}


def count(model):
    return sum(parameter.numel() for parameter in model.parameters())


def shapes(sequence, x, kinds):
    found = []
    with torch.no_grad():
        for module in sequence.eval():
            x = module(x)
            if isinstance(module, kinds):
                found.append(tuple(x.shape[1:]))
    return found


def test_the_papers_architectures_are_the_first_eight():
    assert list(PAPER_ARCHITECTURES) == list(CHANNELS)[:8]


@pytest.mark.parametrize(("side", "classes"), [(32, 10), (42, 100)])
@pytest.mark.parametrize("name", CHANNELS)
def test_classifier(name, side, classes):
    channels = CHANNELS[name]
    sides = SIDES[len(channels), side]
    model = classifier(name, side=side, channels=3, classes=classes)

    found = shapes(model, torch.zeros(1, 3, side, side), (nn.Conv2d, nn.Linear))

    assert found == [*zip(channels, sides, sides, strict=True), (classes,)]
    kernels = sum(9 * a * b for a, b in zip([3, *channels], channels, strict=False))
    assert count(model) == kernels + 2 * sum(channels) + (channels[-1] * sides[-1] ** 2 + 1) * classes


def test_each_convolution_is_followed_by_batch_norm_relu_and_channel_dropout():
    model = classifier("8x32", side=8, channels=1, classes=2, dropout=0.2)
    block = [nn.Conv2d, nn.BatchNorm2d, nn.ReLU, nn.Dropout2d]
    assert [type(module) for module in model] == [*block * 8, nn.Flatten, nn.Linear]
    assert model.dropout8.p == 0.2


@pytest.mark.parametrize(("side", "last", "start"), [(64, 4, 8), (96, 6, 12)])
def test_the_papers_autoencoder(side, last, start):
    model = VaeModel(VaeStudy(preset="paper"), side=side, channels=3)

    encoder = shapes(model.encoder, torch.zeros(1, 3, side, side), (nn.Conv2d, nn.Linear))
    decoder = shapes(model.decoder, torch.zeros(1, 64), (nn.Unflatten, nn.ConvTranspose2d))

    half, quarter = side // 2, side // 4
    assert encoder == [
        (128, half, half),
        (256, quarter, quarter),
        (512, start, start),
        (1024, last, last),
        (128,),
    ]
    assert decoder == [
        (1024, start, start),
        (512, quarter, quarter),
        (256, half, half),
        (128, side, side),
        (3, side, side),
    ]
    kernels = 25 * (3 * 128 + 128 * 256 + 256 * 512 + 512 * 1024)
    norms = 2 * (128 + 256 + 512 + 1024)
    assert count(model.encoder) == kernels + norms + (1024 * last**2 + 1) * 128
    assert count(model.decoder) == kernels + 3 + norms + 65 * 1024 * start**2


def test_the_small_autoencoder():
    model = VaeModel(VaeStudy(), side=28, channels=1)
    assert count(model) == 785 * 512 + 513 * 32 + 17 * 512 + 513 * 784


@pytest.mark.parametrize("architecture", ["small", "convolutional"])
@pytest.mark.parametrize("side", [8, 28, 42])
def test_an_autoencoder_gives_back_its_inputs_shape(architecture, side):
    model = VaeModel(VaeStudy(architecture=architecture, width=2, latent_dims=3), side=side, channels=3)
    mean, log_variance = model.encode(torch.rand(2, 3, side, side))
    assert mean.shape == log_variance.shape == (2, 3)
    assert model.decode(mean).shape == (2, 3, side, side)
