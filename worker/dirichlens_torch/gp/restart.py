"""One climb of the bound from one start."""

import math
from abc import ABC, abstractmethod
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from dirichlens.arrays import Array, Floats
from dirichlens.gp.options import BoundOptions
from dirichlens.gp.verdict import SEARCH_STEPS, Outcome
from dirichlens_torch.gp.mapping import Mapping, Statistics, Terms
from dirichlens_torch.gp.starts import first_guess

_KERNEL_RATE, _INDUCING_RATE, _LATENT_RATE, _MOMENTUM = 0.1, 0.05, 0.3, 0.9
Entry = TypeVar("Entry")


class Restart(ABC):
    """The latents, the kernels and their optimisers. Subclasses say which kernel explains which column.

    Kernels and inducing points follow Adam. Each row's latent follows its own natural gradient, which scales
    the step to that row's uncertainty and touches only the rows in the minibatch.
    """

    def __init__(self, values: Tensor, kernels: int, options: BoundOptions, number: int) -> None:
        self.values, self.number = values, number
        self.options = options
        rows = len(values)
        self.mapping = Mapping(kernels, options.latent_dims, min(options.inducing, rows)).to(values.device)
        self.kernels = torch.arange(kernels, device=values.device)
        self.mean, self.log_variance, self._velocity = values.new_zeros(3, rows, options.latent_dims).unbind()
        self._believed: Statistics | None = None
        self._kernel_parameters = [*self.mapping.kernel.parameters(), *self.mapping.likelihood.parameters()]
        groups = [{"params": self._kernel_parameters}, {"params": [self.mapping.inducing]}]
        self._adam = torch.optim.Adam(groups, betas=(0.8, 0.9), maximize=True, fused=True)

    @abstractmethod
    def likelihood(self, terms: Terms) -> Tensor:
        """The bound's terms for the data, each column under its own kernel."""

    @abstractmethod
    def measure(self) -> float:
        """The number that is traced beside the bound."""

    def begin(self, values: Floats) -> None:
        """Start from an embedding of `values`, which has this restart's rows."""
        random = np.random.default_rng([self.options.seed, self.number])
        start = first_guess(values, self.mean.shape[1], self.number, random)
        self.mean.copy_(torch.from_numpy(start.mean))
        self.log_variance.fill_(math.log(0.1))
        chosen = random.choice(len(values), len(self.mapping.inducing), replace=False)
        self.mapping.inducing.data.copy_(torch.from_numpy(start.mean[chosen]))
        self.mapping.correlation.lengthscale = torch.from_numpy(np.sqrt(2 / start.relevance)).to(self.mean)
        self.mapping.likelihood.noise = self.mean.new_tensor(0.1)

    def step(self, step: int, rows: Tensor) -> float:
        """Take step number `step` on these rows. Returns their estimate of the bound, in nats per row."""
        # The pace follows the step's number alone, so an extended run equals one that was longer from the outset.
        pace = max(0.1, (SEARCH_STEPS / max(step, SEARCH_STEPS)) ** 4)
        scale = len(self.values) / len(rows)
        mean, log_variance = self.mean[rows].requires_grad_(), self.log_variance[rows].requires_grad_()
        batch = self.mapping.statistics(self.kernels, mean, log_variance.exp(), self.values[rows])
        seen = Statistics(*(scale * each for each in batch))
        believed = self._believe(seen, 1 if scale == 1 else pace)
        terms = self.mapping.terms(self.kernels, len(self.values), seen, believed)
        bound = self.likelihood(terms) - scale * _divergence(mean, log_variance)

        self._adam.zero_grad()
        bound.backward()
        for group, rate in zip(self._adam.param_groups, (_KERNEL_RATE, _INDUCING_RATE), strict=True):
            group["lr"] = pace * rate
        self._adam.step()
        self.mapping.keep_in_range()
        assert mean.grad is not None
        assert log_variance.grad is not None
        self._move_latents(rows, mean.grad / scale, log_variance.grad / scale)
        return bound.item() / len(self.values)

    def _believe(self, seen: Statistics, share: float) -> Statistics:
        """A running mean of the minibatches' sums, which is a natural-gradient step on q(u)."""
        latest = Statistics(*(each.detach() for each in seen))
        if share < 1 and self._believed is not None:
            latest = Statistics(
                *(old.lerp(new, share) for old, new in zip(self._believed, latest, strict=True))
            )
        self._believed = latest
        return latest

    def _move_latents(self, rows: Tensor, by_mean: Tensor, by_log_variance: Tensor) -> None:
        # The clamps are a trust region: early on, the bound is far from quadratic in a latent.
        deviation = (self.log_variance[rows] / 2).exp()
        push = _LATENT_RATE * deviation * (deviation * by_mean).clamp(-2, 2)
        self._velocity[rows] = _MOMENTUM * self._velocity[rows] + push
        self.mean[rows] += self._velocity[rows]
        self.log_variance[rows] -= (1 - by_log_variance / 2).clamp(0.7, 1.5).log()

    def keep_kernels(self, kept: Tensor) -> None:
        """Go on with only these of the kernels in use."""
        self.kernels = self.kernels[kept]
        if self._believed is not None:
            products, responses, squares = self._believed
            self._believed = Statistics(products[kept], responses[kept], squares)

    def copy_kernels(self, sources: Tensor) -> None:
        """Go on with one copy of a kernel, and of its optimiser's state, for each entry of `sources`."""
        for parameter in self._kernel_parameters:
            state = self._adam.state[parameter]
            for tensor in (parameter.data, state["exp_avg"], state["exp_avg_sq"]):
                tensor[: len(sources)] = tensor[sources]
        self.kernels, self._believed = torch.arange(len(sources)).to(sources), None

    @torch.no_grad()
    def evaluate(self) -> tuple[float, Terms]:
        """The exact collapsed bound on all rows, in nats per row, and its terms."""
        blocks = (
            each.split(self.options.batch) for each in (self.mean, self.log_variance.exp(), self.values)
        )
        parts = (self.mapping.statistics(self.kernels, *block) for block in zip(*blocks, strict=True))
        total = next(parts)
        for part in parts:
            total = Statistics(*map(torch.add, total, part))
        terms = self.mapping.terms(self.kernels, len(self.values), total, total)
        bound = self.likelihood(terms) - _divergence(self.mean, self.log_variance)
        return bound.item() / len(self.values), terms

    @torch.no_grad()
    def outcome(self, bound: float) -> Outcome:
        found = self.mapping.weights[self.kernels], self._noise(), self.log_variance.exp().mean(0)
        return Outcome(bound, *(tensor.numpy(force=True) for tensor in found))

    def _noise(self) -> Tensor:
        """Each kernel's noise, as a share of its columns' variance."""
        return self.mapping.noise[self.kernels]

    def latents(self) -> tuple[Floats, Floats]:
        """The rows' posterior means and variances, with the most relevant dimension first."""
        order = self.outcome(0).order
        return self.mean.numpy(force=True)[:, order], self.log_variance.exp().numpy(force=True)[:, order]

    def state(self) -> dict[str, Array]:
        """Everything that the next step depends on."""
        tensors = {"kernels": self.kernels, **self._fixed_tensors()}
        for name, parameter in self.mapping.named_parameters():
            tensors |= {f"adam.{name}.{key}": value for key, value in self._adam.state[parameter].items()}
        if self._believed is not None:
            tensors |= {f"believed.{key}": value for key, value in self._believed._asdict().items()}
        return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}

    def restore(self, state: dict[str, Array]) -> None:
        """Take up what `state` gave."""
        tensors = {name: torch.tensor(array, device=self.values.device) for name, array in state.items()}
        self.kernels = tensors["kernels"]
        for name, tensor in self._fixed_tensors().items():
            tensor.copy_(tensors[name])
        for name, parameter in self.mapping.named_parameters():
            self._adam.state[parameter] = within(f"adam.{name}.", tensors)
        believed = within("believed.", tensors)
        self._believed = Statistics(**believed) if believed else None

    def _fixed_tensors(self) -> dict[str, Tensor]:
        parameters = {name: parameter.data for name, parameter in self.mapping.named_parameters()}
        return {
            "mean": self.mean,
            "log_variance": self.log_variance,
            "velocity": self._velocity,
            **parameters,
        }


def within(prefix: str, entries: dict[str, Entry]) -> dict[str, Entry]:
    """The entries whose names start with `prefix`, without it."""
    return {name.removeprefix(prefix): entry for name, entry in entries.items() if name.startswith(prefix)}


def _divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(q(X) || N(0, I))."""
    return (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
