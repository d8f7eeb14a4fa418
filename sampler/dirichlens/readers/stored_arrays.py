"""The named arrays of a file are each a layer or, where there is one for each example, a row."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from dirichlens.errors import InputError
from dirichlens.readers.pooling import pool, pooled_width
from dirichlens.readers.source import Entry, InputFile

_LAYER_NAME = re.compile(r"(layer|block|hidden|conv|fc|stage|epoch|batch|beta)s?(?![a-z])", re.IGNORECASE)
_MANY = 10


class StoredArray(NamedTuple):
    """What a file's header says of an array."""

    key: str | None
    shape: tuple[int, ...]
    itemsize: int
    floats: bool
    load: Callable[[], list[Entry]]
    pickled: bool = False


def load_arrays(source: InputFile, stored: Iterable[StoredArray]) -> list[Entry]:
    """Load the wanted arrays, once all of them are known to be within the limits."""
    wanted = [
        each
        for each in _with_examples_joined(source, list(stored))
        if source.admit(each.key, each.shape, each.itemsize, usable=not each.pickled)
    ]
    return [entry for each in wanted for entry in each.load()]


def _with_examples_joined(source: InputFile, stored: list[StoredArray]) -> list[StoredArray]:
    groups: dict[str, list[StoredArray]] = defaultdict(list)
    for each in stored:
        if each.key and each.floats and each.shape:
            groups[each.key.rpartition("/")[0]].append(each)
    has_matrix = any(len(each.shape) > 1 for group in groups.values() for each in group)
    instead: dict[str | None, StoredArray | None] = {}
    for folder, group in groups.items():
        if _are_examples(source, group, has_matrix):
            first, key = group[0], folder or None
            shape = (len(group), pooled_width(_as_one_example(first.shape), source.options.pool))
            joined = StoredArray(key, shape, first.itemsize, True, partial(_join, source, key, group))
            instead |= dict.fromkeys(each.key for each in group) | {first.key: joined}
    return [kept for each in stored if (kept := instead.get(each.key, each))]


def _are_examples(source: InputFile, group: list[StoredArray], has_matrix: bool) -> bool:
    options, names = source.options, [(each.key or "").rpartition("/")[2] for each in group]
    chosen = any(source.array_name(each.key) in options.layers for each in group)
    if len(group) < 2 or options.lists == "layers" or chosen:
        return False
    if options.lists == "examples":
        return True
    if len({(len(each.shape), each.shape[-1]) for each in group}) > 1 or all(map(_LAYER_NAME.search, names)):
        return False
    if len(group[0].shape) == 1:
        # A few such arrays are more often a table's columns, or figures that go with the matrices.
        return len(group) >= _MANY and not has_matrix
    if len(group[0].shape) == 2 and len({each.shape for each in group}) >= _MANY:
        source.notices.append(
            f"Took {len(group)} arrays of different lengths as layers. "
            "Set lists to examples if each holds one example's tokens."
        )
    return all(each.shape[0] == 1 for each in group)


def _as_one_example(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape if len(shape) > 1 and shape[0] == 1 else (1, *shape)


def _join(source: InputFile, key: str | None, group: list[StoredArray]) -> list[Entry]:
    rows, notices = [], list[str]()
    for each in group:
        shape = _as_one_example(each.shape)
        # Tokens are pooled as they come, so only one example's are held at a time.
        source.budget.check_bytes(source.where(each.key), int(np.prod(shape, dtype=float)) * each.itemsize)
        (entry,) = each.load()
        row = entry.values.reshape(shape)
        if row.ndim > 2:
            row, pooled = pool(entry.where, row, source.options.pool, None)
            entry.notices.append(pooled)
        rows.append(row)
        notices = notices or entry.notices
        if row.shape != rows[0].shape:
            raise InputError(
                f"{entry.where} gives {row.size} values, and {group[0].key!r} gives {rows[0].size}: "
                "they cannot be rows of one layer. Set lists to layers, or pool to another way."
            )
    names = [(each.key or "").rpartition("/")[2] for each in group]
    taken = (
        f"Took each of {len(group)} arrays, {names[0]!r} to {names[-1]!r}, as one example, with its name as "
        "the id. Set lists to layers to part them."
    )
    joined = source.entry(key, np.concatenate(rows), taken, *notices)
    joined.ids = np.array(names, np.dtypes.StringDType())
    return [joined]
