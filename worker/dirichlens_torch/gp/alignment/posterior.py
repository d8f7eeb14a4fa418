"""Gaussian posteriors over a model's parameters, fitted by natural gradients of the sampled bound."""

from typing import NamedTuple

import numpy as np
import torch
from gpytorch.distributions import MultivariateNormal
from linear_operator.operators import CholLinearOperator, TriangularLinearOperator
from torch import Tensor

from dirichlens_torch.gp.alignment.model import Model

# No draw goes further into the prior's tails than this, where the factorisations would leave float64.
_FURTHEST = 6.0


class Posteriors(NamedTuple):
    """One for each restart, with full covariance: an alignment trades off against a warping."""

    mean: Tensor
    """Restarts x parameters."""
    root: Tensor
    """Restarts x parameters x parameters: a square root of the covariance."""

    def marginal(self, restart: int, kept: list[int]) -> MultivariateNormal:
        rows = self.root[restart, kept]
        factor = TriangularLinearOperator(torch.linalg.cholesky(rows @ rows.mT))
        return MultivariateNormal(self.mean[restart, kept], CholLinearOperator(factor))


def bounded(theta: Tensor) -> Tensor:
    return theta.clamp(-_FURTHEST, _FURTHEST)


def mirrored(random: np.random.Generator, pairs: int, size: int) -> Tensor:
    """Standard normal draws and their negatives, whose errors cancel where the posterior is Gaussian."""
    half = torch.tensor(random.standard_normal((pairs, size)))
    return torch.cat([half, -half])


def joint_density(model: Model, theta: Tensor) -> tuple[Tensor, Tensor]:
    """log p(y, theta) without the prior's constant, and its gradient, at each draw."""
    with torch.enable_grad():
        theta = theta.detach().requires_grad_()
        joint = model.condition(bounded(theta)).evidence - theta.square().sum(1) / 2
        return joint.detach(), torch.autograd.grad(joint.sum(), theta)[0]


def improve(model: Model, q: Posteriors, noise: Tensor, pace: float) -> tuple[Posteriors, Tensor]:
    """One step from `noise` (restarts x draws x parameters), and each restart's bound before it.

    It works in the coordinates in which q is a standard normal. There the gradient of log p - log q is 0 at
    every draw once q is right, and a step is as good however narrow and correlated the posterior is.
    """
    draws, size = noise.shape[1:]
    joint, gradient = joint_density(model, (q.mean[:, None] + noise @ q.root.mT).flatten(0, 1))
    joint, gradient = joint.view(-1, draws), gradient.view(noise.shape)
    usable = joint.isfinite() & gradient.isfinite().all(2)
    slack = torch.where(usable[..., None], gradient @ q.root + noise, -noise)
    ratio = (joint + noise.square().sum(2) / 2).where(usable, torch.nan).nanmean(1)

    rate = pace * draws / (draws + size)
    curvature = slack.mT @ noise / draws
    values, vectors = torch.linalg.eigh((curvature + curvature.mT) / 2)
    # Far from the optimum both steps are cut short, since the gradients say little beyond the draws.
    stretch = (rate * values / 2) / (rate * values.abs().amax(1, keepdim=True)).clamp(min=1)
    move = 2 * rate * slack.mean(1)
    move = move / (move.norm(dim=1, keepdim=True) / 2).clamp(min=1)
    root = q.root @ (vectors * stretch.exp()[:, None]) @ vectors.mT
    bound = ratio + torch.linalg.slogdet(q.root).logabsdet
    return Posteriors(q.mean + (root @ move[..., None])[..., 0], root), bound
