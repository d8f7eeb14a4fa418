"""The autoencoders' architectures."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from dirichlens.studies.options import VaeStudy


class VaeModel(nn.Module):
    """An encoder to a diagonal Gaussian, and a decoder to pixels between 0 and 1."""

    def __init__(self, study: VaeStudy, *, side: int, channels: int) -> None:
        super().__init__()
        build = _small if study.architecture == "small" else _convolutional
        self.encoder, self.decoder = build(study.width, study.latent_dims, side, channels)
        self.side = side

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """What `encode` gives, a code drawn from that Gaussian, and the image decoded from it."""
        mean, log_variance = self.encode(images)
        codes = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        return mean, log_variance, codes, self.decode(codes)

    def encode(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log variance of each image's code."""
        mean, log_variance = self.encoder(images).float().chunk(2, dim=1)
        return mean, log_variance

    def decode(self, codes: Tensor) -> Tensor:
        """Images, examples x channels x side x side."""
        images: Tensor = self.decoder(codes)
        # The convolutional decoder's side is a multiple of 8, so 28 pixels are cut from 32.
        start = (images.shape[2] - self.side) // 2
        return images[:, :, start : start + self.side, start : start + self.side].float().sigmoid()


def as_unit_images(pixels: Tensor) -> Tensor:
    """From bytes, examples x height x width x channels, to what the encoder takes."""
    return pixels.permute(0, 3, 1, 2).to(torch.float32) / 255


def _small(width: int, latent_dims: int, side: int, channels: int) -> tuple[nn.Sequential, nn.Sequential]:
    size, hidden = channels * side * side, 4 * width
    encoder = nn.Sequential(
        nn.Flatten(), nn.Linear(size, hidden), nn.ReLU(), nn.Linear(hidden, 2 * latent_dims)
    )
    decoder = nn.Sequential(
        nn.Linear(latent_dims, hidden),
        nn.ReLU(),
        nn.Linear(hidden, size),
        nn.Unflatten(1, (channels, side, side)),
    )
    return encoder, decoder


def _convolutional(
    width: int, latent_dims: int, side: int, channels: int
) -> tuple[nn.Sequential, nn.Sequential]:
    widths = [width, 2 * width, 4 * width, 8 * width]
    encoder, reduced = nn.Sequential(), side
    for before, after in pairwise([channels, *widths]):
        # On one pixel both strides give the same, but oneDNN's bfloat16 gradient for stride 2 is garbage.
        stride = min(2, reduced)
        encoder.extend([nn.Conv2d(before, after, 5, stride, padding=2, bias=False), *_between(after)])
        reduced = -(-reduced // 2)
    encoder.extend([nn.Flatten(), nn.Linear(widths[-1] * reduced**2, 2 * latent_dims)])

    start = -(-side // 8)
    decoder = nn.Sequential(
        nn.Linear(latent_dims, widths[-1] * start**2), nn.Unflatten(1, (widths[-1], start, start))
    )
    decoder.extend(_between(widths[-1]))
    for before, after in pairwise(reversed(widths)):
        doubling = nn.ConvTranspose2d(before, after, 5, 2, padding=2, output_padding=1, bias=False)
        decoder.extend([doubling, *_between(after)])
    decoder.append(nn.ConvTranspose2d(width, channels, 5, 1, padding=2))
    return encoder, decoder


def _between(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU(inplace=True)]
