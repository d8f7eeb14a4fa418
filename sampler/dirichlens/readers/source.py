"""A file that is being read, the arrays found in it, and the limits that they count against."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from pydantic import ByteSize

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.options import NO_LABELS, ReadLimits, ReadOptions
from dirichlens.readers.pooling import pooled_width

_LABEL_NAME = re.compile(r"(^|[\W_])(labels?|targets?|class(es)?|category|y)($|[\W_])", re.IGNORECASE)
_ID_NAME = re.compile(
    r"(.*[\W_])?(id|idx|index|key|(file)?(name|path)|file|url|barcode)s?|unnamed:? \d+|__index_level_0__",
    re.IGNORECASE,
)
_TEXT_NAME = re.compile(
    r"(.*[\W_])?(text|sentence|word|token|prompt|caption|document|content|review|question|title)s?\d?",
    re.IGNORECASE,
)
_SPLITS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2}
_LONGEST_LINE = 2**26
_MOST_NAMED = 200


def words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower()))


def names_mask(name: str) -> bool:
    return bool(words_of(name.rpartition("/")[2]) & {"mask", "masks"})


def of_another_split(name: str, other: str) -> bool:
    """Whether two names are of different examples, as train/y and test/x are."""
    first, second = ({_SPLITS[word] for word in words_of(each) & _SPLITS.keys()} for each in (name, other))
    return bool(first and second and not first & second)


def sounds_like_labels(name: str) -> bool:
    return bool(_LABEL_NAME.search(name.rpartition("/")[2]))


def sounds_like_ids(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def sounds_like_texts(name: str) -> bool:
    return bool(_TEXT_NAME.fullmatch(name))


def byte_size(count: int) -> str:
    return ByteSize(count).human_readable(separator=" ")


def listing(names: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def left_out(names: Sequence[object], why: str) -> str:
    return f"Left out {listing(names, _MOST_NAMED)}: {why}."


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
    ids: Array | None = None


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
    notices: list[str] = field(default_factory=list)
    """Those that concern no single array."""

    def leave_out(self, names: Sequence[str], why: str) -> None:
        if names:
            self.notices.append(left_out(names, why if self.alone else f"in {self.name}, {why}"))

    def lines(self, skip: int | None = None) -> Iterator[str]:
        """A text file's lines without their ends. By default those that the options skip are left out."""
        return islice(self._lines(), skip or self.options.skip_lines, None)

    def _lines(self) -> Iterator[str]:
        encoding = self.options.encoding
        try:
            with self.path.open(encoding=encoding) as stream:
                while text := stream.read(2**18) + stream.readline(_LONGEST_LINE):
                    if "\0" in text:
                        raise UnicodeError("it holds a zero byte")
                    if len(text) > _LONGEST_LINE:
                        raise InputError(f"{self.name} has a line of over {_LONGEST_LINE:,} characters.")
                    yield from text.removesuffix("\n").split("\n")
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not {encoding.removesuffix('-sig')} text ({error}). Save it as UTF-8, "
                "or set encoding, to utf-16 or cp1252 for example."
            ) from error

    def entry(self, key: str | None, values: Array, *notices: str) -> Entry:
        return Entry(self.array_name(key), self.where(key), values, list(notices))

    def where(self, key: str | None) -> str:
        return self.name if key is None else f"{self.name}, array {key!r}"

    def admit(self, key: str | None, shape: Sequence[int], itemsize: int, *, usable: bool = True) -> bool:
        """Count an array against the limits, before loading it. False means that it is not wanted."""
        name, where, options = self.array_name(key), self.where(key), self.options
        may_be_labels = options.labels != NO_LABELS and (
            sounds_like_labels(name) or (usable and len(shape) < 2)
        )
        needed = may_be_labels or names_mask(name) or name in (*options.layers, options.labels)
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

    def array_name(self, key: str | None) -> str:
        if key is None:
            return self.stem
        return key if self.alone else f"{self.stem}/{key}"
