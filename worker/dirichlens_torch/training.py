"""Training that can stop after any step and go on later, in another process."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from dirichlens.arrays import Array, pack, unpack
from dirichlens.errors import InputError
from dirichlens.studies.options import CnnStudy, VaeStudy
from dirichlens_torch.data.dataset import SplitImages
from dirichlens_torch.device import explained_memory, half_precision, repeatable_kernels
from dirichlens_torch.probing.precision import full_precision

TrainingRow = dict[str, float | None]

_FORMAT = 1
_ROWS = 100
_NORM_EXAMPLES = 4096


def derived_seed(*parts: int) -> int:
    """One seed for each tuple of numbers."""
    return int(np.random.SeedSequence(parts).generate_state(1, np.uint64)[0])


@dataclass(frozen=True)
class Advance:
    """What one stretch of training produced."""

    rows: list[TrainingRow]
    """Points of the training curves."""
    recorded: dict[tuple[int, int], Array]
    """Activations on the test examples, by epoch and layer."""


class NetworkTraining(ABC):
    """One network on its way through the epochs.

    Each step's randomness derives from (seed, step), so where the work is cut does not change the weights.
    The pictures stay on the device as bytes, and a batch is one indexing operation: there is no loader.
    """

    metrics: tuple[str, ...]
    """Names of the values that `_measure` returns. The first is the loss."""

    def __init__(
        self,
        study: CnnStudy | VaeStudy,
        data: SplitImages,
        seed: int,
        device: torch.device,
        build: Callable[[], nn.Module],
    ) -> None:
        self.data, self.seed, self.device = data, seed, device
        self.batch_size = min(study.batch_size, len(data.train))
        # The remainder is left out, a different one each epoch: batch norm and MMD need full batches.
        self.steps_per_epoch = len(data.train) // self.batch_size
        self.steps = study.epochs * self.steps_per_epoch
        self.step = 0
        self._recorded_epochs = study.recorded_epochs
        with (
            explained_memory("Lower train_examples, or choose a narrower network."),
            torch.random.fork_rng(devices=[]),
        ):
            torch.default_generator.manual_seed(seed)
            self.model = build().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.pixels = torch.from_numpy(data.train.pixels).to(device)
        self.optimiser = self._optimiser()
        self._half = half_precision(device) if study.mixed_precision else None
        self._scaler = torch.GradScaler(device.type, enabled=self._half == torch.float16)
        self._steps_per_row = math.ceil(self.steps_per_epoch / math.ceil(_ROWS / study.epochs))
        self._sums = torch.zeros(len(self.metrics), device=device)

    @abstractmethod
    def _optimiser(self) -> torch.optim.Optimizer: ...

    @abstractmethod
    def _inputs(self, rows: Tensor) -> Tensor:
        """These training examples as the model is given them."""

    @abstractmethod
    def _measure(self, rows: Tensor) -> tuple[Tensor, ...]:
        """The loss and the other metrics on these training examples."""

    @abstractmethod
    def _activations(self) -> dict[int, Array]:
        """What is analysed, by layer: one row for each test example."""

    def _evaluate(self, epoch_ended: bool) -> TrainingRow:
        """Further columns of a progress row."""
        return {}

    @property
    def done(self) -> bool:
        """Whether the last epoch has ended."""
        return self.step >= self.steps

    def advance(self, seconds: float = math.inf) -> Advance:
        """Train for about `seconds`, at least one step, and no further than the next recorded epoch."""
        epoch = min(epoch for epoch in self._recorded_epochs if epoch * self.steps_per_epoch > self.step)
        stop = epoch * self.steps_per_epoch
        with (
            explained_memory("Lower batch_size or train_examples, or choose a narrower network."),
            repeatable_kernels(),
        ):
            recorded = self.record(0) if self.step == 0 and 0 in self._recorded_epochs else {}
            rows = self._train(stop, seconds)
            return Advance(rows, recorded | (self.record(epoch) if self.step == stop else {}))

    def record(self, epoch: int) -> dict[tuple[int, int], Array]:
        """The layers as they are now, by that epoch and their number."""
        with full_precision():
            self._settle_norms(_NORM_EXAMPLES)
            activations = self._activations()
        if not all(np.isfinite(values).all() for values in activations.values()):
            raise InputError("Training diverged: the activations are not finite. Lower learning_rate.")
        return {(epoch, layer): values for layer, values in activations.items()}

    def _settle_norms(self, count: int) -> None:
        """Measure batch norm's statistics for the present weights, on at most `count` training examples.

        Its running averages lag tens of steps behind, and a small data set is learnt in fewer. Training
        itself never reads them, so this changes no weight.
        """
        shuffled = np.random.default_rng([self.seed, 3]).permutation(len(self.pixels))[:count]
        batches = (
            torch.from_numpy(shuffled).to(self.device).tensor_split(max(len(shuffled) // self.batch_size, 1))
        )
        with self._own_randomness() as generator:
            generator.manual_seed(derived_seed(self.seed, 3))
            update_bn(map(self._inputs, batches), self.model)

    def _train(self, stop: int, seconds: float) -> list[TrainingRow]:
        deadline = time.monotonic() + seconds
        rows, order = [], None
        self.model.train()
        with self._own_randomness() as generator:
            while self.step < stop:
                epoch, within = divmod(self.step, self.steps_per_epoch)
                if order is None or within == 0:
                    shuffled = np.random.default_rng([self.seed, 0, epoch]).permutation(len(self.pixels))
                    order = torch.from_numpy(shuffled).to(self.device)
                generator.manual_seed(derived_seed(self.seed, 1, self.step))
                self._learn(order[within * self.batch_size : (within + 1) * self.batch_size])
                self.step += 1
                epoch_ended = within + 1 == self.steps_per_epoch
                if epoch_ended or (within + 1) % self._steps_per_row == 0:
                    rows.append(self._row(within % self._steps_per_row + 1) | self._evaluate(epoch_ended))
                if time.monotonic() >= deadline:
                    break
        return rows

    @contextmanager
    def _own_randomness(self) -> Iterator[torch.Generator]:
        """The generator that dropout draws from, put back afterwards as the caller had it."""
        generator = torch.default_generator
        if self.device.type == "cuda":
            generator = torch.cuda.default_generators[self.pixels.device.index]
        state = generator.get_state()
        try:
            yield generator
        finally:
            generator.set_state(state)

    def autocast(self) -> torch.autocast:
        """Mixed precision, where the study allows it and the device has it."""
        return torch.autocast(self.device.type, self._half, enabled=self._half is not None)

    def _learn(self, rows: Tensor) -> None:
        values = self._measure(rows)
        self.optimiser.zero_grad()
        self._scaler.scale(values[0]).backward()
        self._scaler.step(self.optimiser)
        self._scaler.update()
        # Summed on the device: reading a value at each step would make the GPU wait.
        self._sums += torch.stack(values).detach()

    def _row(self, steps: int) -> TrainingRow:
        means = (self._sums / steps).tolist()
        self._sums.zero_()
        epoch = self.step / self.steps_per_epoch
        if not all(map(math.isfinite, means)):
            raise InputError(
                f"Training diverged in epoch {math.ceil(epoch)}: the loss is {means[0]}. Lower learning_rate."
            )
        return {"epoch": epoch, **dict(zip(self.metrics, means, strict=True))}

    def checkpoint(self) -> bytes:
        """Everything that `restore` needs, with no pickle."""
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {
                f"optimiser/{index}/{name}": value for name, value in state.items() if value is not None
            }
        arrays = {name: value.numpy(force=True) for name, value in (tensors | {"sums": self._sums}).items()}
        return pack("training", _FORMAT, {"step": self.step, "scaler": self._scaler.state_dict()}, arrays)

    def restore(self, checkpoint: bytes) -> None:
        """Go on from a checkpoint of the same network, made on any device."""
        fields, arrays = unpack("training", _FORMAT, checkpoint)
        load_weights(self.model, checkpoint)
        parameters = list(self.model.parameters())
        state: dict[int, dict[str, Tensor]] = {}
        for key, array in arrays.items():
            if key.startswith("optimiser/"):
                _, index, name = key.split("/")
                value, weight = torch.from_numpy(array), parameters[int(index)]
                # Fused optimisers walk a weight and its state in memory order, so the layouts must match.
                laid_out = torch.empty_like(weight).copy_(value) if value.shape == weight.shape else value
                state.setdefault(int(index), {})[name] = laid_out
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        if fields["scaler"]:
            self._scaler.load_state_dict(fields["scaler"])
        self.step = fields["step"]
        self._sums.copy_(torch.from_numpy(arrays["sums"]))


def load_weights(model: nn.Module, checkpoint: bytes) -> None:
    """Give `model` the weights in a training checkpoint."""
    _, arrays = unpack("training", _FORMAT, checkpoint)
    weights = {key.removeprefix("model/"): array for key, array in arrays.items() if key.startswith("model/")}
    model.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
