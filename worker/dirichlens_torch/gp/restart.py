"""One climb of the bound from one start."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from dirichlens.arrays import Array, Floats
from dirichlens.gp.options import BoundOptions
from dirichlens.gp.verdict import RestartState
from dirichlens_torch.gp.mapping import Mapping, Statistics, Terms
from dirichlens_torch.gp.schedule import Turn
from dirichlens_torch.gp.starts import first_guess

_KERNEL_RATE, _INDUCING_RATE = 0.1, 0.05
Entry = TypeVar("Entry")


class _Gait(NamedTuple):
    """How latents move. A push goes two standard deviations at most, or `reach` if that is further."""

    rate: float
    momentum: float
    reach: float


# Momentum lets the whole latent space drift, but is stale where a row is visited seldom.
_ROLLING, _STRIDING = _Gait(0.3, 0.9, 0.0), _Gait(0.7, 0.2, 0.2)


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
    def likelihood(self, terms: Terms, rows: int) -> Tensor:
        """The bound's terms for that many rows, each column under its own kernel."""

    @abstractmethod
    def measure(self) -> float:
        """The number that is traced beside the bound."""

    def begin(self, rows: Array, values: Floats) -> None:
        """Start these rows from an embedding of their `values`."""
        random = np.random.default_rng([self.options.seed, self.number])
        start = first_guess(values, self.mean.shape[1], self.number, random)
        self.mean[rows] = torch.from_numpy(start.mean).to(self.mean)
        self.log_variance.fill_(math.log(0.1))
        chosen = random.choice(len(rows), len(self.mapping.inducing), replace=False)
        self.mapping.inducing.data.copy_(torch.from_numpy(start.mean[chosen]))
        self.mapping.correlation.lengthscale = torch.from_numpy(np.sqrt(2 / start.relevance)).to(self.mean)
        self.mapping.likelihood.noise = self.mean.new_tensor(0.1)

    def place(self, rows: Array, beside: Array) -> None:
        """Start more rows, each from the latent of another."""
        self.mean[rows], self.log_variance[rows] = self.mean[beside], self.log_variance[beside]

    def step(self, turn: Turn) -> float:
        """Take one step. Returns the minibatch's estimate of the bound, in nats per row."""
        rows, scale = torch.from_numpy(turn.rows).to(self.kernels), turn.population / len(turn.rows)
        mean, log_variance = self.mean[rows].requires_grad_(), self.log_variance[rows].requires_grad_()
        batch = self.mapping.statistics(self.kernels, mean, log_variance.exp(), self.values[rows])
        seen, believed = batch.times(scale), self._believe(batch.times(1 / len(rows)), scale, turn.pace)
        terms = self.mapping.terms(self.kernels, turn.population, seen, believed.times(turn.population))
        bound = self.likelihood(terms, turn.population) - scale * _divergence(mean, log_variance)

        self._adam.zero_grad()
        bound.backward()
        for group, rate in zip(self._adam.param_groups, (_KERNEL_RATE, _INDUCING_RATE), strict=True):
            group["lr"] = turn.pace * rate
        if turn.pace:
            self._adam.step()
            self.mapping.keep_in_range()
        assert mean.grad is not None
        assert log_variance.grad is not None
        gait = _ROLLING if scale < 4 and turn.pace else _STRIDING
        self._move_latents(rows, mean.grad / scale, log_variance.grad / scale, gait)
        return bound.item() / turn.population

    def _believe(self, per_row: Statistics, scale: float, share: float) -> Statistics:
        """A running mean of the minibatches' statistics, which is a natural-gradient step on q(u)."""
        latest = Statistics(*(each.detach() for each in per_row))
        if scale > 1 and share < 1 and self._believed is not None:
            latest = Statistics(
                *(old.lerp(new, share) for old, new in zip(self._believed, latest, strict=True))
            )
        self._believed = latest
        return latest

    def _move_latents(self, rows: Tensor, by_mean: Tensor, by_log_variance: Tensor, gait: _Gait) -> None:
        # The clamps are a trust region: early on, the bound is far from quadratic in a latent.
        variance = self.log_variance[rows].exp()
        reach = (2 * variance.sqrt()).clamp(min=gait.reach)
        push = gait.rate * (variance * by_mean).clamp(-reach, reach)
        self._velocity[rows] = gait.momentum * self._velocity[rows] + push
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
        parts = (self.mapping.statistics(self.kernels, *block) for block in self._blocks())
        total = next(parts)
        for part in parts:
            total = Statistics(*map(torch.add, total, part))
        terms = self.mapping.terms(self.kernels, len(self.values), total, total)
        bound = self.likelihood(terms, len(self.values)) - _divergence(self.mean, self.log_variance)
        return bound.item() / len(self.values), terms

    def _blocks(self) -> Iterator[tuple[Tensor, ...]]:
        """All rows' latent means, variances and values, a batch at a time."""
        columns = self.mean, self.log_variance.exp(), self.values
        return zip(*(each.split(self.options.batch) for each in columns), strict=True)

    @torch.no_grad()
    def outcome(self, bound: float, sample: Array) -> RestartState:
        """Where this restart stands. The rows in `sample` show how well each dimension is known."""
        found = self.mapping.weights[self.kernels], self._noise(), self.log_variance[sample].exp().mean(0)
        return RestartState(bound, *(tensor.numpy(force=True) for tensor in found))

    def _noise(self) -> Tensor:
        """Each kernel's noise, as a share of its columns' variance."""
        noise: Tensor = self.mapping.noise
        return noise[self.kernels]

    def latents(self, order: Array) -> tuple[Floats, Floats]:
        """The rows' posterior means and variances, with the dimensions in this order."""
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
