"""What a run stores in order to go on: small checkpoints, and the partitions that it keeps."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from dirichlens.arrays import Array, Floats, pack, unpack
from dirichlens.errors import InputError
from dirichlens.mixture.tables import Tables
from dirichlens.options import MOST_SPLIT_MERGE

TRACES = ("components", "alpha", "log_joint", "relative_entropy", "moved", "proposals", "splits", "merges")
_CHECKPOINT, _DRAWS, _VERSION = "checkpoint", "set of draws", 1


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

    def fields(self) -> dict[str, Any]:
        """All but the labels, for a container's header."""
        return {name: value for name, value in self._asdict().items() if name != "labels"}


@dataclass(frozen=True)
class Checkpoint:
    """A run's chains, after equally many sweeps."""

    chains: list[ChainState]
    tables: list[Tables]
    trace: dict[str, Floats]
    same_start: bool

    def to_bytes(self) -> bytes:
        """Serialise, for `from_bytes`."""
        fields = {
            "chains": [chain.fields() for chain in self.chains],
            "tables": [{"ids": tables.ids.tolist(), "opened": tables.opened} for tables in self.tables],
            "same_start": self.same_start,
        }
        labels = narrow(np.array([chain.labels for chain in self.chains]))
        return pack(_CHECKPOINT, _VERSION, fields, {"labels": labels, **self.trace})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        fields, arrays = unpack(_CHECKPOINT, _VERSION, data)
        labels = arrays.pop("labels").astype(np.int64)
        checkpoint = cls(
            [ChainState(own, **chain) for own, chain in zip(labels, fields["chains"], strict=True)],
            [Tables(np.array(tables["ids"]), tables["opened"]) for tables in fields["tables"]],
            arrays,
            fields["same_start"],
        )
        if not checkpoint._adds_up():
            raise InputError("The checkpoint is damaged: its chains, tables and traces do not match.")
        return checkpoint

    def _adds_up(self) -> bool:
        """A checkpoint may come from a saved fit or an archive, and so from anywhere."""
        return len(self.tables) == len(self.chains) and all(
            0 < chain.alpha < np.inf
            and 0 <= (chain.proposals or 0) <= MOST_SPLIT_MERGE
            and chain.labels.min() >= 0
            and tables.ids.shape == (chain.labels.max() + 1,)
            and all(np.shape(self.trace.get(name, ())) == (len(self.chains), chain.sweeps) for name in TRACES)
            for chain, tables in zip(self.chains, self.tables, strict=True)
        )

    def current(self) -> "Draws":
        """The chains' present partitions, as one draw."""
        seats = [tables.ids[chain.labels] for chain, tables in zip(self.chains, self.tables, strict=True)]
        return Draws(np.array([self.chains[0].sweeps - 1]), narrow(np.array(seats)[:, None]))


def seated(checkpoint: bytes) -> tuple[int, Array]:
    """The last sweep done, and each row's table id in each chain."""
    draws = Checkpoint.from_bytes(checkpoint).current()
    return int(draws.sweeps[0]), draws.tables[:, 0]


class Draws(NamedTuple):
    """Kept partitions."""

    sweeps: Array
    tables: Array
    """Chains x draws x rows of table ids."""

    def to_bytes(self) -> bytes:
        """Serialise, for `from_bytes`."""
        return pack(_DRAWS, _VERSION, {}, {"sweeps": self.sweeps, "tables": narrow(self.tables)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        return cls(**unpack(_DRAWS, _VERSION, data)[1])


def thinning(count: int, most: int) -> int:
    """A stride that thins `count` sweeps to `most`: a power of two, so that longer runs keep a subset."""
    return 1 << (max(count, 0) // (most + 1)).bit_length()


def gather(parts: Iterable[bytes], checkpoint: Checkpoint, most: int) -> Draws:
    """At most `most` evenly spaced draws; the present state, if the run ended before it kept any."""
    chain = checkpoint.chains[0]
    stride = thinning(chain.sweeps - chain.warmup, most)
    stored = [Draws.from_bytes(part) for part in parts]
    wanted = [
        ((part.sweeps + 1 - chain.warmup) % stride == 0) & (part.sweeps < chain.sweeps) for part in stored
    ]
    if not any(mask.any() for mask in wanted):
        return checkpoint.current()
    return Draws(
        np.concatenate([part.sweeps[mask] for part, mask in zip(stored, wanted, strict=True)]),
        np.concatenate([part.tables[:, mask] for part, mask in zip(stored, wanted, strict=True)], axis=1),
    )
