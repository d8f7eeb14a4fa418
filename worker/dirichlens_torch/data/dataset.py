"""A data set in memory."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.origins import Origins


@dataclass(frozen=True)
class Images:
    """Pictures of one size, with their classes if they have any."""

    pixels: Array
    """Examples x height x width x channels, uint8."""
    labels: Array | None
    """Indices into the data set's classes."""
    known: Origins | None = None
    """Who they are, unless they are simply a file's pictures in its order."""

    @property
    def origins(self) -> Origins:
        return self.known or Origins(np.arange(len(self)))

    @property
    def described(self) -> Origins:
        """Their origins, with each picture's brightness."""
        return self.origins.with_attributes({"brightness": list(map(brightness, self.pixels))})

    def __len__(self) -> int:
        return len(self.pixels)

    def take(self, rows: Array) -> Self:
        """The pictures at `rows`."""
        return type(self)(
            self.pixels[rows], None if self.labels is None else self.labels[rows], self.origins.take(rows)
        )

    def sample(self, count: int | None, seed: int) -> Self:
        """At most `count` of the pictures, in their order."""
        return self if count is None or count >= len(self) else self.take(sample_rows(len(self), count, seed))


@dataclass(frozen=True)
class SplitImages:
    """Pictures to train on, and others to probe the trained network with."""

    train: Images
    test: Images
    classes: tuple[str, ...]
    mirrors: bool = True
    """Whether a picture keeps its class when flipped. A digit does not."""

    def __post_init__(self) -> None:
        if min(len(self.train), len(self.test)) < 2:
            raise InputError(f"{len(self.train)} training and {len(self.test)} test images are too few.")

    @classmethod
    def split(
        cls, images: Images, classes: tuple[str, ...], test_share: float, *, mirrors: bool = True
    ) -> Self:
        """Split at random, and always in the same way, as if the data set had come with a test part."""
        test = sample_rows(len(images), round(len(images) * test_share), seed=0)
        train = np.setdiff1d(np.arange(len(images)), test)
        return cls(images.take(train), images.take(test), classes, mirrors)

    def sample(self, train: int | None, test: int | None, seed: int) -> Self:
        """A smaller data set."""
        return replace(self, train=self.train.sample(train, seed), test=self.test.sample(test, seed))

    @property
    def test_labels(self) -> Array | None:
        """The class name of each test example."""
        return None if self.test.labels is None else np.array(self.classes)[self.test.labels]


def brightness(pixels: Array) -> float:
    """Of one picture of bytes, from 0 to 1."""
    return float(pixels.mean() / 255)


def sample_rows(total: int, count: int | None, seed: int) -> Array:
    """At most `count` row numbers, ascending. Data is often sorted by class: the first would not do."""
    return np.sort(np.random.default_rng(seed).permutation(total)[:count])
