"""As many rows' latents as a map can show. A running fit stores one, so that its map can be watched."""

from typing import NamedTuple, Self

from dirichlens.arrays import Array, Floats, pack, unpack

SKETCHED_ROWS = 1000
_KIND, _VERSION = "sketch of a latent map", 1


class Sketch(NamedTuple):
    rows: Array
    mean: Floats
    variance: Floats

    def to_bytes(self) -> bytes:
        return pack(_KIND, _VERSION, {}, self._asdict())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(**unpack(_KIND, _VERSION, data)[1])
