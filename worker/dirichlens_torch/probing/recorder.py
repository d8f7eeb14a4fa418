"""Collecting a model's layers as rows, batch after batch."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from pydantic import Field
from torch import nn

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.options import Options, TokenPool, TokenRows
from dirichlens.tokens import EXAMPLES_TO_WEIGH, EvenSample
from dirichlens_torch.probing.activations import Activations, join, made_of, take
from dirichlens_torch.probing.batches import Batch
from dirichlens_torch.probing.descriptions import describe
from dirichlens_torch.probing.first_token import FirstTokenScale
from dirichlens_torch.probing.layers import default_layers, named_layers
from dirichlens_torch.probing.layouts import SAME_FOR_ALL, SaysNothing, Unreadable
from dirichlens_torch.probing.passes import Passes
from dirichlens_torch.probing.patches import showing_every_patch
from dirichlens_torch.probing.pooling import Output
from dirichlens_torch.probing.precision import full_precision
from dirichlens_torch.probing.sameness import Sameness
from dirichlens_torch.probing.token_rows import token_rows
from dirichlens_torch.probing.ways import Batching, Part, Runner

_SLACK = 1.25
"""How far the rows in memory may exceed the sample before they are thinned."""


class RowOptions(Options):
    """As in `extract`."""

    pool: TokenPool = "mean"
    skip_first_token: bool | None = None
    max_token_rows: TokenRows | None = None
    seed: int = Field(0, ge=0, lt=2**63)
    batching: Batching = "auto"


class LayerRecorder:
    """Layers that the user named must work; default ones that cannot be read are left out."""

    def __init__(
        self, model: nn.Module, names: Sequence[str] | None, rows: RowOptions, *, strict: bool = True
    ) -> None:
        self._model, self._rows, self._named = model, rows, names is not None
        self.skips_first = rows.skip_first_token if rows.pool in ("mean", "tokens") else False
        """None until `weigh_first_token` has decided."""
        self.notices: list[str] = []
        self._layers = default_layers(model) if names is None else named_layers(model, names)
        # The first token is weighed in the default layers too, so that naming others changes no row.
        watched = (default_layers(model) if self.skips_first is None else {}) | self._layers
        self._passes = Passes(model, watched)
        self._runner = Runner(self._passes, self._layers, rows.batching, strict=strict)
        self._sameness = Sameness()
        self._left_out: dict[str, str] = {}

    @contextmanager
    def attached(self) -> Iterator[None]:
        """The model is ready to be recorded for this long, and as it was afterwards."""
        with _evaluating(self._model), showing_every_patch(self._model), self._passes.attached():
            yield

    def weigh_first_token(self, batches: Iterable[Batch]) -> None:
        """Decide from the first examples whether to leave it out, for all layers and all batches."""
        scale, seen = FirstTokenScale(), 0
        for batch in batches:
            if not self._runner.has_sequences(batch):
                break
            for part in self._runner.run(batch, scale.keep, every_layer=True)[1]:
                for key, lengths in part.outputs.items():
                    scale.add(key, lengths, [seen + row for row in part.examples])
            if (seen := seen + batch.size) >= EXAMPLES_TO_WEIGH:
                break
        verdict = scale.verdict()
        self.skips_first, self.notices = verdict is not None, [verdict] if verdict else []

    def record(self, batches: Iterable[tuple[Batch, Array | None]]) -> Activations:
        """The rows of these batches, whose examples are counted from 0."""
        most = self._rows.max_token_rows if self._rows.pool == "tokens" else None
        sample, seen, held = EvenSample(most or 0, self._rows.seed), 0, 0
        parts: list[Activations] = []
        for given, labels in batches:
            batch, passes = self._runner.run(given, self._keep)
            self._sameness.see_inputs(batch)
            rows = self._in_order(list(map(self._rows_of, passes)))
            rows.labels = None if labels is None else _of_rows(labels, rows, batch)
            describe(rows, batch)
            rows.example += seen
            parts.append(take(rows, sample.offer(rows.example, rows.position)) if most else rows)
            seen, held = seen + batch.size, held + len(parts[-1].example)
            if most and held > _SLACK * most:
                held = _thin(parts, sample)
        if not parts:
            raise InputError("There are no examples in the batches. A generator can be read only once.")
        if most:
            _thin(parts, sample)
        if len({part.labels is None for part in parts}) > 1:
            raise InputError("Some batches have labels and others have none.")
        # A language model's labels are its padded tokens, which describe no example as a whole.
        if len({part.labels.shape[1:] for part in parts if part.labels is not None}) > 1:
            parts[0].labels = None
        return self._finished(self._joined(parts))

    def _keep(self, key: str, output: Output) -> Output:
        self._sameness.see(key, output)
        if self._rows.pool == "tokens":
            return Output(output.values.clone(), output.real)
        return Output(output.pooled(self._rows.pool, skip_first=bool(self.skips_first)))

    def _leave_out(self, key: str, fault: Unreadable) -> None:
        if self._named:
            raise InputError(f"Layer {key!r} cannot be recorded: {fault}.")
        self._left_out.setdefault(key, "" if isinstance(fault, SaysNothing) else str(fault))

    def _rows_of(self, part: Part) -> Activations:
        for key, fault in part.faults.items():
            self._leave_out(key, fault)
        if self._rows.pool != "tokens":
            layers = {key: output.values.numpy(force=True) for key, output in part.outputs.items()}
            return made_of(layers, {"example": np.array(part.examples)})
        rows = token_rows(part.outputs, skip_first=bool(self.skips_first))
        for key in (key for key in part.outputs if key not in rows):
            if self._named:
                raise InputError(
                    f"Layer {key!r} has no tokens, or other ones than the rest. Record it by itself."
                )
            has_tokens = part.outputs[key].values[0, ..., 0].numel() > 1
            self._left_out.setdefault(
                key, "its tokens are not the other layers'. Record it by itself" * has_tokens
            )
        rows.example = np.array(part.examples)[rows.example]
        return rows

    def _in_order(self, parts: list[Activations]) -> Activations:
        if len(parts) == 1:
            return parts[0]
        rows = self._joined(parts)
        return take(rows, np.argsort(rows.example, kind="stable"))

    def _joined(self, parts: list[Activations]) -> Activations:
        for key in dict.fromkeys(key for part in parts for key in part):
            widths = [part[key].shape[1] for part in parts if key in part]
            if len(widths) < len(parts) or len(set(widths)) > 1:
                self._leave_out(key, Unreadable("it did not run alike, or at one width, in every batch"))
                parts[0].pop(key, None)
        return join(parts)

    def _finished(self, rows: Activations) -> Activations:
        for key in self._sameness.tables():
            self._left_out.pop(key, None)
            self._leave_out(key, SaysNothing(SAME_FOR_ALL))
            rows.pop(key, None)
        if self._named and (idle := [name for name in self._layers if name not in rows]):
            raise InputError(
                f"Layer {idle[0]!r} is never called. Name the module that uses it, or a part of it."
            )
        for key, cause in self._left_out.items():
            if cause:
                warnings.warn(f"Layer {key!r} is left out: {cause}.", stacklevel=4)
        if not rows:
            wanted = "tokens or patches" if self._rows.pool == "tokens" else "one row per example"
            raise InputError(f"No layer of the model gives {wanted}. Name the layers to record.")
        return rows


def _of_rows(labels: Array, rows: Activations, batch: Batch) -> Array:
    """A token has its example's label, unless the batch has one for each token."""
    if rows.position is None:
        return np.asarray(labels[rows.example])
    length = rows.position.max(initial=0) + 1
    masks = (each.counted.numpy() for each in batch.sequences.values())
    real = next((each for each in masks if each.shape == labels.shape), np.ones((batch.size, length), bool))
    if labels.shape != real.shape or length > real.shape[1]:
        return np.asarray(labels[rows.example])
    places = np.argsort(~real, axis=1, kind="stable")[rows.example, rows.position]
    return np.asarray(labels[rows.example, places])


def _thin(parts: list[Activations], sample: EvenSample) -> int:
    """Drop the rows that later ones have pushed out of the sample, and count the others."""
    for at, part in enumerate(parts):
        parts[at] = take(part, sample.holds(part.example, part.position))
    return len(sample.lots)


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    modes = [(module, module.training) for module in model.modules()]
    fast_path = torch.backends.mha.get_fastpath_enabled()
    # The fused transformer kernels skip their submodules' hooks, and pass nested tensors between layers.
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        model.eval()
        with ExitStack() as stack, torch.no_grad(), full_precision():
            # Compiled code skips hooks that came after it. Until the compiler's slow import, there is none.
            if "torch._dynamo" in sys.modules:
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            for device in {"cpu", *(each.device.type for each in model.parameters())}:
                stack.enter_context(torch.autocast(device, enabled=False))
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
        # Parents come first, so that a frozen part of a training model ends up frozen again.
        for module, training in modes:
            module.train(training)
