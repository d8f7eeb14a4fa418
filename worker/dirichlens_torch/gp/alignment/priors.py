"""The Gaussian-process priors of the three stages. Every parameter is a standard normal, rescaled."""

from functools import cache
from typing import Any

import gpytorch
import torch
from torch import Tensor

# The parameters of one curve. The reference has only the first four: it is neither aligned nor warped.
SMOOTHING, SIGNAL, PRIVATE, NOISE, START, LENGTH = range(6)
PACE, BEND = slice(6, 14), slice(14, 18)
COMMON = 2
"""Before the curves' parameters come those of the shared source: its smoothing and its signal."""
OF_REFERENCE, OF_OTHERS = START, BEND.stop
PRIVATE_FEATURES = 8
_KNOTS = 101
# Standardised values lie within this of 0, but for outliers. Beyond it a warping goes on straight.
_REACH = 3.0


class ConvolutionKernel(gpytorch.kernels.Kernel):  # type: ignore[misc]
    """The correlation of one white noise under two Gaussian smoothings. An input is (position, width).

    sqrt(2 l l' / (l^2 + l'^2)) exp(-(x - x')^2 / (l^2 + l'^2)). The widths are inputs, and no parameters,
    because they are drawn from the posterior. Each set of inputs has one width.
    """

    def forward(self, x1: Tensor, x2: Tensor, **_: Any) -> Tensor:
        left, right = x1[..., :1, 1:], x2[..., :1, 1:]
        total = left**2 + right**2
        distance = x1[..., :1] * total.rsqrt() - x2[..., :1].mT * total.rsqrt()
        return torch.exp((2 * left * right / total).log() / 2 - distance.square())


@cache
def _basis(lengthscale: float, count: int) -> Tensor:
    """Count x knots: the leading eigenfunctions of a Matern process on [0, 1], less its own mean."""
    kernel = gpytorch.kernels.MaternKernel(nu=2.5).double()
    kernel.lengthscale = lengthscale
    grid = torch.linspace(0, 1, _KNOTS, dtype=torch.float64)[:, None]
    centring = torch.eye(_KNOTS, dtype=torch.float64) - 1 / _KNOTS
    values, vectors = torch.linalg.eigh(centring @ kernel.forward(grid, grid).detach() @ centring)
    # An eigenvector's sign depends on the machine, and a checkpoint may move to another.
    basis: Tensor = (vectors * vectors[0].sign() * values.abs().sqrt())[:, -count:].mT
    return basis


@cache
def _paces() -> Tensor:
    """The basis of an alignment's log slope. Its log x makes power laws, such as a rate that decays."""
    power = torch.log(torch.linspace(0, 1, _KNOTS, dtype=torch.float64) + 0.002)
    return torch.cat([0.5 * _basis(0.3, PACE.stop - PACE.start - 1), 0.4 * (power - power.mean())[None]])


def private_features(x: Tensor) -> Tensor:
    """Points x features, for the slow source that a curve has to itself. Beyond [0, 1] it keeps its level."""
    basis = _basis(0.3, PRIVATE_FEATURES).mT
    place = (_KNOTS - 1) * x.clamp(0, 1)
    left = place.long().clamp(max=_KNOTS - 2)
    return basis[left].lerp(basis[left + 1], (place - left)[:, None])


def _integral(slopes: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """The integral from 0 of `slopes` at even knots on [0, 1], joined by lines; and the slope, at `x`."""
    pieces = slopes.shape[1] - 1
    sums = torch.cumulative_trapezoid(slopes, dx=1 / pieces)
    sums = torch.nn.functional.pad(sums, (1, 0))
    x = x.expand(len(slopes), -1)
    inside = x.clamp(0, 1)
    left = (pieces * inside).long().clamp(0, pieces - 1)
    part, first = pieces * inside - left, slopes.gather(1, left)
    slope = first.lerp(slopes.gather(1, left + 1), part)
    return sums.gather(1, left) + part * (first + slope) / (2 * pieces) + slope * (x - inside), slope


def align(parameters: Tensor, x: Tensor) -> Tensor:
    """Draws x points: a(x). Its log slope is a Gaussian process, so it rises; at 0 it is the identity."""
    slopes = torch.exp(parameters[:, PACE] @ _paces())
    slopes = slopes / torch.trapezoid(slopes, dx=1 / (_KNOTS - 1))[:, None]
    length = torch.exp(0.35 * parameters[:, LENGTH, None])
    return 0.07 * parameters[:, START, None] + length * _integral(slopes, x)[0]


def warp(parameters: Tensor, f: Tensor) -> tuple[Tensor, Tensor]:
    """g(f) and its slope, with g(0) = 0. Its log slope is a Gaussian process too."""
    slopes = torch.exp(0.9 * parameters[:, BEND] @ _basis(0.5, BEND.stop - BEND.start))
    value, slope = _integral(slopes, f / (2 * _REACH) + 0.5)
    middle = torch.trapezoid(slopes[:, : _KNOTS // 2 + 1], dx=1 / (_KNOTS - 1))
    return 2 * _REACH * (value - middle[:, None]), slope
