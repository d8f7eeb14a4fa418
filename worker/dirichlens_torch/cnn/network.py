"""The classifiers' architecture."""

from collections import OrderedDict

from torch import Tensor, nn

from dirichlens.errors import InputError

# For each depth: what the width is divided by in each convolution. The stride is 2 where that changes.
_DIVISORS = {8: (4, 4, 2, 2, 2, 1, 1, 1), 11: (8, 8, 4, 4, 4, 2, 2, 2, 1, 1, 1)}
_LARGE_SIDE = 42


class Standardise(nn.Module):
    """From bytes, examples x height x width x channels, to channels of mean 0 and variance 1."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, mean: Tensor, deviation: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean.float())
        self.register_buffer("deviation", deviation.float())

    def forward(self, pixels: Tensor) -> Tensor:
        """The permutation copies nothing: the result is laid out channels-last."""
        return ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)


def classifier(
    architecture: str, *, side: int, channels: int, classes: int, dropout: float = 0.0
) -> nn.Sequential:
    """Build a network such as "11x256" for square images. Its convolutions are named conv1, conv2, ..."""
    depth, width = map(int, architecture.split("x"))
    if depth not in _DIVISORS:
        raise InputError(f"The depth of {architecture} must be 8 or 11.")
    divisors = _DIVISORS[depth]
    reduces_last = side >= _LARGE_SIDE
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for number, (before, divisor) in enumerate(
        zip((divisors[0], *divisors), divisors, strict=False), start=1
    ):
        stride = 2 if divisor != before or (number == depth and reduces_last) else 1
        # Batch norm subtracts the mean, so a bias would learn nothing.
        layers[f"conv{number}"] = nn.Conv2d(channels, width // divisor, 3, stride, padding=1, bias=False)
        channels, side = width // divisor, -(-side // stride)
        layers[f"norm{number}"] = nn.BatchNorm2d(channels)
        layers[f"relu{number}"] = nn.ReLU(inplace=True)
        if dropout:
            layers[f"dropout{number}"] = nn.Dropout2d(dropout)
    layers["flatten"] = nn.Flatten()
    layers["logits"] = nn.Linear(channels * side * side, classes)
    return nn.Sequential(layers)
