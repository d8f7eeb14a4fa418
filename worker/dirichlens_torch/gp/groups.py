"""The DP-GP-LVM (Lawrence, Ek and Campbell): a Dirichlet process groups the columns by their kernels."""

import math
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor

from dirichlens.arrays import Array, Floats
from dirichlens.gp.group_report import Grouping, GroupReport, group_report
from dirichlens.gp.inputs import Views, prepare_units
from dirichlens.gp.options import GroupKeywords, GroupOptions
from dirichlens.gp.results import UnitGroups
from dirichlens.gp.sticks import allocate, allocation_terms, close_one
from dirichlens.gp.verdict import IN_USE, RestartState
from dirichlens.keywords import takes
from dirichlens.steps import Input
from dirichlens_torch.gp.latent import as_source
from dirichlens_torch.gp.mapping import Terms
from dirichlens_torch.gp.restart import Restart
from dirichlens_torch.gp.run import BoundRun, computing
from dirichlens_torch.gp.schedule import Turn
from dirichlens_torch.gp.work import BoundWork

# All units start in one component, while the latents take shape. At these steps components are broken
# up: the second time parts groups that had merged while the latents were still rough.
_SCATTER_AT = (40, 150)
# A new component first fits its kernel to the units that it was given, and is spared from closing for longer.
_HELD_STEPS, _SPARED_STEPS = 15, 35


@takes(GroupOptions)
def fit_unit_groups(
    Y: Any, *, progress: bool | None = None, threads: int | None = None, **options: Unpack[GroupKeywords]
) -> UnitGroups:
    """Group the columns of `Y`, examples x units, by the latent dimensions on which they depend.

    A progress bar shows on a terminal unless `progress` says otherwise, and Ctrl-C returns the fit so far.
    """
    result: UnitGroups = GroupsWork.fit([as_source("the array", Y)], options, progress, threads)
    return result


class GroupsRestart(Restart):
    """Each open component has a kernel, and each unit a probability of being in each component.

    A unit also has a scale of its own, at its optimum, so that its size does not decide its group.
    """

    def __init__(self, values: Tensor, options: GroupOptions, number: int) -> None:
        self._most_components, self._alpha = min(options.truncation, values.shape[1]), options.alpha
        super().__init__(values, self._most_components, options, number)
        self.kernels = self.kernels[:1]
        self.shares: Floats = np.ones((1, values.shape[1]))
        self._squared_scales = np.ones_like(self.shares)
        # Components x units: log likelihood per row, at the latest step and as a running mean.
        self._latest = self._evidence = np.zeros_like(self.shares)

    def likelihood(self, terms: Terms, rows: int) -> Tensor:
        squared_scales = terms.misfit / rows
        evidence = terms.constant - rows / 2 * (squared_scales.log() + 1)
        self._squared_scales, self._latest = (
            squared_scales.numpy(force=True),
            evidence.numpy(force=True) / rows,
        )
        allocation = allocation_terms(self.shares, self._alpha) - self._prices(rows).sum()
        return torch.add((torch.from_numpy(self.shares).to(evidence) * evidence).sum(), allocation)

    def measure(self) -> float:
        return len(np.unique(self.shares.argmax(axis=0)))

    def step(self, turn: Turn) -> float:
        if turn.step in _SCATTER_AT:
            self._scatter(turn.rows, np.random.default_rng([self.options.seed, self.number, turn.step]))
        bound = super().step(turn)
        share = 1 if len(turn.rows) == turn.population else turn.pace
        self._evidence = self._latest if share == 1 else share * self._latest + (1 - share) * self._evidence
        age = turn.step - max((at for at in _SCATTER_AT if at <= turn.step), default=0)
        if age >= _HELD_STEPS and turn.pace:
            self._reallocate(turn.population, closing=age >= _SPARED_STEPS)
        # A checkpoint restores them row by row, and a sum rounds differently in another layout.
        self.shares, self._evidence = map(np.ascontiguousarray, (self.shares, self._evidence))
        return bound

    def _reallocate(self, rows: int, *, closing: bool) -> None:
        allocation = allocate(rows * self._evidence, self.shares.sum(axis=1), self._alpha)
        if closing:
            kept, allocation = close_one(rows * self._evidence, allocation, self._alpha, self._prices(rows))
            self.keep_kernels(torch.from_numpy(kept).to(self.kernels))
            self._squared_scales, self._evidence = self._squared_scales[kept], self._evidence[kept]
        self.shares = allocation.shares

    def _prices(self, rows: int) -> Floats:
        """What each component pays for a kernel that is fitted rather than integrated out, as in the BIC."""
        weights = self.mapping.weights[self.kernels].numpy(force=True)
        parameters = 1 + (weights >= IN_USE * weights.max(axis=1, keepdims=True)).sum(axis=1)
        return np.asarray(parameters * math.log(rows) / 2)

    def _scatter(self, rows: Array, random: np.random.Generator) -> None:
        """Break each component up around random units, each joined by those most correlated with it."""
        components, values = self.shares.argmax(axis=0), self.values[rows].numpy(force=True)
        taken = np.unique(components)
        labels, sources = np.empty_like(components), list[int]()
        for component in taken:
            units = np.flatnonzero(components == component)
            pieces = 1 + (self._most_components - len(taken)) * len(units) // len(components)
            hosts = random.choice(units, min(pieces, -(-len(units) // 3)), replace=False)
            labels[units] = len(sources) + np.abs(values[:, hosts].T @ values[:, units]).argmax(axis=0)
            sources += [component] * len(hosts)
        # A weight that has died would never revive, and a piece may need one that the whole did not.
        logs = self.mapping.correlation.raw_lengthscale.data
        logs.clamp_(max=logs[self.kernels].amin(dim=0) + math.log(30))
        self.copy_kernels(self.kernels[sources])
        self.shares = np.eye(len(sources))[labels].T

    def _noise(self) -> Tensor:
        scales = np.average(self._squared_scales, axis=1, weights=self.shares + 1e-12)
        return super()._noise() * torch.from_numpy(scales).to(self.values)

    def state(self) -> dict[str, Array]:
        own = {"shares": self.shares, "squared_scales": self._squared_scales, "evidence": self._evidence}
        return super().state() | own

    def restore(self, state: dict[str, Array]) -> None:
        super().restore(state)
        self.shares, self._squared_scales = state["shares"], state["squared_scales"]
        self._evidence = state["evidence"]


class GroupsRun(BoundRun[GroupsRestart, GroupOptions]):
    OPTIONS, MEASURE = GroupOptions, "group_count"

    @staticmethod
    def prepare(inputs: Sequence[Input], options: GroupOptions) -> Views:
        return prepare_units(inputs[0])

    def _restart(self, number: int) -> GroupsRestart:
        return GroupsRestart(self._values, self.options, number)

    def report(self) -> GroupReport:
        return self._report(self._recent(), final=False)

    def result(self) -> UnitGroups:
        with computing():
            outcomes = self._evaluated()[0]
        report = self._report(outcomes, final=True)
        best = self.restarts[report.best]
        mean, variance = best.latents(outcomes[report.best].order)
        certainty = np.ones(report.dims + len(report.constant_units))
        certainty[self.inputs.varying] = best.shares.max(axis=0)
        return UnitGroups(
            report=report,
            options=self.options,
            trace=self.trace,
            latent_mean=mean,
            latent_variance=variance,
            certainty=certainty,
        )

    def _report(self, outcomes: list[RestartState], *, final: bool) -> GroupReport:
        return group_report(
            self.inputs,
            [Grouping(outcomes[each.number], each.shares) for each in self.restarts],
            truncation=self.options.truncation,
            steps=self.steps_done,
            climbing=self._climbing(outcomes),
            final=final,
        )


class GroupsWork(BoundWork):
    RUN = GroupsRun
