"""The RBF kernel's expectations under Gaussian latents: the Psi statistics of Titsias and Lawrence (2010).

Each is the exponential of a quadratic in a latent's mean and a point. Expanding the square makes the
exponent a product of row features and point features, so no rows x points x dimensions array is formed.
"""

import math
from typing import Any

import torch
from torch import Tensor

# Entries of the rows x pairs matrix that are worked on at once: about what a core's cache holds.
_BLOCK = 100_000


def expected_kernel(mean: Tensor, variance: Tensor, inducing: Tensor, weights: Tensor) -> Tensor:
    """Psi 1: E k(x_n, z_m) at unit signal variance, as kernels x rows x inducing points.

    `weights` is kernels x latent dimensions, and holds inverse squared lengthscales.
    """
    return (_row_features(mean, variance, weights) @ _point_features(inducing).T).exp()


def expected_products(mean: Tensor, variance: Tensor, inducing: Tensor, weights: Tensor) -> Tensor:
    """Psi 2: the sum over rows of E k(x_n, z_m) k(x_n, z_l) at unit signal variance, for each kernel."""
    count = len(inducing)
    first, second = torch.triu_indices(count, count, device=inducing.device)
    # The product of two bumps is a narrower bump at their midpoint, lowered by their distance.
    left, right = inducing.index_select(0, first), inducing.index_select(0, second)
    heights = (weights @ (left - right).square().T / -4).exp()
    features = _row_features(mean, variance, 2 * weights), _point_features((left + right) / 2)
    sums = _SummedBumps.apply(*features)  # type: ignore[no-untyped-call]

    pair = first.new_empty(count, count)
    pair[first, second] = pair[second, first] = torch.arange(len(first), device=inducing.device)
    products: Tensor = (heights * sums).index_select(1, pair.flatten())
    return products.view(-1, count, count)


def _row_features(mean: Tensor, variance: Tensor, weights: Tensor) -> Tensor:
    widening = 1 + weights[:, None] * variance
    precision = weights[:, None] / widening
    pull = precision * mean
    constant = (widening.log() + pull * mean).sum(-1, keepdim=True) / -2
    return torch.cat([constant, pull, precision], dim=-1)


def _point_features(points: Tensor) -> Tensor:
    return torch.cat([torch.ones_like(points[:, :1]), points, points.square() / -2], dim=-1)


class _SummedBumps(torch.autograd.Function):
    """exp(rows @ points.T) summed over rows, with gradients that need no second matrix of that size."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, points: Tensor) -> Tensor:
        size = rows.shape[1] if rows.is_cuda else max(1, _BLOCK // len(points))
        # On a CPU, base 2 is three times as fast as exp, and these operand layouts twice as fast as others.
        exponents = (points.T / math.log(2)).contiguous()
        ctx.bumps = [[(block @ exponents).exp2_() for block in kernel.split(size)] for kernel in rows]
        # The leading row of ones gives the sums, and the other rows their derivatives in the points.
        extended = torch.cat([torch.ones_like(rows[..., :1]), rows], dim=-1)
        moments = rows.new_zeros(len(rows), extended.shape[-1], len(points))
        for total, kernel, bumps in zip(moments, extended, ctx.bumps, strict=True):
            for block, bump in zip(kernel.split(size), bumps, strict=True):
                total.addmm_(block.T, bump)
        ctx.save_for_backward(points, moments[:, 1:])
        return moments[:, 0].clone()

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, Tensor]:
        points, moments = ctx.saved_tensors
        by_row = [
            torch.cat([weighted @ bump.T for bump in bumps], dim=1)
            for bumps, weighted in zip(ctx.bumps, (outer[:, None] * points.T).contiguous(), strict=True)
        ]
        return torch.stack(by_row).mT, (outer[:, None] * moments).sum(0).T
