"""How far codes are from the prior N(0, I)."""

import torch
from torch import Tensor


def kl_penalty(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(N(mean, diag variance) || N(0, I)) in nats, averaged over the batch."""
    return (mean.square() + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2


def mmd_penalty(codes: Tensor, prior_draws: Tensor) -> Tensor:
    """The unbiased estimate of squared MMD, with the kernel c / (c + |a - b|^2) and c = 4 x latent size."""
    count, dims = codes.shape
    points = torch.cat([codes, prior_draws])
    norms = points.square().sum(1)
    distances = (norms[:, None] + norms - 2 * points @ points.T).clamp(min=0)
    kernel = 4 * dims / (4 * dims + distances)
    within = kernel[:count, :count].sum() + kernel[count:, count:].sum() - kernel.diagonal().sum()
    return within / (count * (count - 1)) - 2 * kernel[:count, count:].mean()
