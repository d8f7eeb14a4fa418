"""What a run stores in order to go on: small checkpoints, and the partitions that it keeps."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from dirichlens.arrays import Array, Floats, pack, unpack
from dirichlens.errors import InputError
from dirichlens.mixture.identities import ComponentIds
from dirichlens.options import MOST_SPLIT_MERGE, FitOptions
from dirichlens.quantities import TRACES

# A run has the traces that there were when it started, and nothing can be concluded without these.
_ALWAYS_TRACED = {"components", "alpha", "log_joint", "relative_entropy"}
_CHECKPOINT, _DRAWS, _VERSION = "checkpoint", "set of draws", 2


def narrow(labels: Array) -> Array:
    """`labels` in the smallest type that holds them."""
    return labels.astype(np.min_scalar_type(labels.max(initial=0)))


class ChainState(NamedTuple):
    """A chain between sweeps."""

    labels: Array
    """By the user's rows, with components numbered from the oldest."""
    alpha: float
    sweeps: int
    warmup: int
    proposals: int | None
    prior: Floats | None = None
    """`BaseMeasure.learned`, unless the prior is fixed."""

    def fields(self) -> dict[str, Any]:
        """All but the labels, for a container's header."""
        fields = {name: value for name, value in self._asdict().items() if name not in ("labels", "prior")}
        return fields if self.prior is None else fields | {"prior": self.prior.tolist()}

    @classmethod
    def of(cls, labels: Array, fields: dict[str, Any]) -> Self:
        """From what `fields` gave. It may come from a saved fit or an archive, and so from anywhere."""
        state = cls(labels.astype(np.int64), **fields)
        proposals = state.proposals or 0
        if not (0 < state.alpha < np.inf and 0 <= proposals <= MOST_SPLIT_MERGE and state.labels.min() >= 0):
            raise InputError("The checkpoint is damaged: no chain can be in the state that it gives.")
        return state if state.prior is None else state._replace(prior=np.array(state.prior, np.float64))


@dataclass(frozen=True)
class Checkpoint:
    """A run's chains, after equally many sweeps."""

    chains: list[ChainState]
    identities: list[ComponentIds]
    trace: dict[str, Floats]
    same_start: bool

    @classmethod
    def unstarted(cls, options: FitOptions, rows: int) -> Self:
        """For chains that have yet to be seated."""
        together, count = np.zeros(rows, np.int64), options.chains
        chain = ChainState(together, 1.0, 0, options.warmup_sweeps, None)
        trace = {name: np.empty((count, 0)) for name in TRACES}
        return cls([chain] * count, [ComponentIds(together[:1], 1)] * count, trace, False)

    def to_bytes(self) -> bytes:
        """Serialise, for `from_bytes`."""
        fields = {
            "chains": [chain.fields() for chain in self.chains],
            "tables": [{"ids": each.ids.tolist(), "opened": each.opened} for each in self.identities],
            "same_start": self.same_start,
        }
        labels = narrow(np.array([chain.labels for chain in self.chains]))
        return pack(_CHECKPOINT, _VERSION, fields, {"labels": labels, **self.trace})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        fields, arrays = unpack(_CHECKPOINT, _VERSION, data)
        labels = arrays.pop("labels")
        checkpoint = cls(
            [ChainState.of(own, chain) for own, chain in zip(labels, fields["chains"], strict=True)],
            [ComponentIds(np.array(each["ids"]), each["opened"]) for each in fields["tables"]],
            arrays,
            fields["same_start"],
        )
        if not checkpoint._adds_up():
            raise InputError("The checkpoint is damaged: its chains, components and traces do not match.")
        return checkpoint

    def _adds_up(self) -> bool:
        complete = len(self.identities) == len(self.chains) and set(self.trace) >= _ALWAYS_TRACED
        return complete and all(
            identities.ids.shape == (chain.labels.max() + 1,)
            and all(values.shape == (len(self.chains), chain.sweeps) for values in self.trace.values())
            for chain, identities in zip(self.chains, self.identities, strict=True)
        )

    def current(self) -> "Draws":
        """The chains' present partitions, as one draw."""
        ids = [each.ids[chain.labels] for chain, each in zip(self.chains, self.identities, strict=True)]
        priors = None if self.chains[0].prior is None else np.array([[each.prior] for each in self.chains])
        return Draws(np.array([self.chains[0].sweeps - 1]), narrow(np.array(ids)[:, None]), priors)


class Draws(NamedTuple):
    """Kept partitions."""

    sweeps: Array
    ids: Array
    """Chains x draws x rows of component ids."""
    priors: Floats | None = None
    """Chains x draws of `BaseMeasure.learned`, unless the prior is fixed."""

    def prior(self, chain: int, draw: int) -> Floats | None:
        return None if self.priors is None else self.priors[chain, draw]

    def to_bytes(self) -> bytes:
        """Serialise, for `from_bytes`."""
        priors = {} if self.priors is None else {"priors": self.priors}
        return pack(_DRAWS, _VERSION, {}, {"sweeps": self.sweeps, "tables": narrow(self.ids), **priors})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        arrays = unpack(_DRAWS, _VERSION, data)[1]
        return cls(arrays["sweeps"], arrays["tables"], arrays.get("priors"))


def thinning(count: int, most: int) -> int:
    """A stride that thins `count` sweeps to `most`: a power of two, so that longer runs keep a subset."""
    return 1 << (max(count, 0) // (most + 1)).bit_length()


def gather(parts: Iterable[bytes], checkpoint: Checkpoint, most: int) -> Draws:
    """At most `most` evenly spaced draws; the present state, if the run ended before it kept any."""
    chain = checkpoint.chains[0]
    stride = thinning(chain.sweeps - chain.warmup, most)
    stored = sorted(map(Draws.from_bytes, parts), key=lambda part: part.sweeps[0])
    sweeps = np.concatenate([part.sweeps for part in stored] or [np.empty(0)])
    wanted = ((sweeps + 1 - chain.warmup) % stride == 0) & (chain.warmup <= sweeps) & (sweeps < chain.sweeps)
    if not wanted.any():
        return checkpoint.current()
    priors = [part.priors for part in stored if part.priors is not None]
    return Draws(
        sweeps[wanted],
        np.hstack([part.ids for part in stored])[:, wanted],
        np.hstack(priors)[:, wanted] if priors else None,
    )
