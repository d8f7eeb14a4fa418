"""A file that is being read, the arrays found in it, and the limits that they count against."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ByteSize

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.options import NO_LABELS, ReadLimits, ReadOptions
from dirichlens.readers.pooling import MASK, pooled_width

_LABEL_NAME = re.compile(r"(^|[\W_])(labels?|targets?|class(es)?|category|y)($|[\W_])", re.IGNORECASE)


def sounds_like_labels(name: str) -> bool:
    return bool(_LABEL_NAME.search(name.rpartition("/")[2]))


def byte_size(count: int) -> str:
    return ByteSize(count).human_readable(separator=" ")


def listing(names: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


@dataclass
class Entry:
    """An array as its format gives it: any shape, any type."""

    name: str
    where: str
    """How a message names it."""
    values: Array
    notices: list[str] = field(default_factory=list)
    column_names: tuple[str, ...] | None = None
    side_columns: dict[str, Array] = field(default_factory=dict)
    """The columns of its table that are not data, and may be labels."""


@dataclass
class Budget:
    """What all the files of one read have used of the limits."""

    limits: ReadLimits
    unpacked: int = 0
    allocated: int = 0
    arrays: int = 0
    passed_over: list[str] = field(default_factory=list)

    def unpack(self, where: str, size: int) -> None:
        self.unpacked += size
        self.check_bytes(where, self.unpacked)

    def allocate(self, where: str, size: int) -> None:
        self.allocated += size
        self.check_bytes(where, self.allocated)

    def check_bytes(self, where: str, size: int) -> None:
        if size > self.limits.max_unpacked_bytes:
            raise InputError(
                f"{where} unpacks to at least {byte_size(size)}, over the limit of "
                f"{byte_size(self.limits.max_unpacked_bytes)} (max_unpacked_bytes)."
            )

    def check_count(self, where: str, count: int, what: str) -> None:
        limit = getattr(self.limits, f"max_{what}")
        if count > limit:
            raise InputError(
                f"{where} has at least {count:,} {what}, over the limit of {limit:,} (max_{what})."
            )


@dataclass(frozen=True)
class InputFile:
    """One file on disk, under the name that its user knows."""

    path: Path
    name: str
    stem: str
    """The name of its array, or the prefix of its arrays' names when it is one file of several."""
    alone: bool
    options: ReadOptions
    budget: Budget

    def entry(self, key: str | None, values: Array, *notices: str) -> Entry:
        return Entry(self._array_name(key), self.where(key), values, list(notices))

    def where(self, key: str | None) -> str:
        return self.name if key is None else f"{self.name}, array {key!r}"

    def admit(self, key: str | None, shape: Sequence[int], itemsize: int, *, usable: bool = True) -> bool:
        """Count an array against the limits, before loading it. False means that it is not wanted."""
        name, where, options = self._array_name(key), self.where(key), self.options
        may_be_labels = options.labels != NO_LABELS and (
            sounds_like_labels(name) or (usable and len(shape) < 2)
        )
        needed = may_be_labels or name.endswith(MASK) or name in (*options.layers, options.labels)
        if options.layers and not needed:
            self.budget.passed_over.append(name)
            return False
        self.budget.arrays += 1
        self.budget.check_count(self.name, self.budget.arrays, "arrays")
        if shape:
            self.budget.check_count(where, shape[0], "rows")
            self.budget.check_count(where, pooled_width(shape, self.options.pool), "columns")
        # Narrow types are widened to float32.
        self.budget.allocate(where, math.prod(shape) * max(itemsize, 4))
        return True

    def damaged(self, cause: object) -> InputError:
        return InputError(f"{self.name} is truncated or damaged ({cause}). Copy or save it again.")

    def _array_name(self, key: str | None) -> str:
        if key is None:
            return self.stem
        return key if self.alone else f"{self.stem}/{key}"
