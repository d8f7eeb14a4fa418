"""The named arrays of a file are each a layer or, where there is one for each example, a row."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from dirichlens.readers.examples import MANY, are_examples, gather
from dirichlens.readers.names import LAYER_NAME, NUMBERED_BATCH, NUMBERED_LAYER, last_part
from dirichlens.readers.source import Entry, InputFile


class StoredArray(NamedTuple):
    """What a file's header says of an array."""

    key: str | None
    shape: tuple[int, ...]
    itemsize: int
    floats: bool
    load: Callable[[], list[Entry]]
    pickled: bool = False


# For each example's name, its arrays by their keys within it.
_Examples = dict[str, dict[str, StoredArray]]


def load_arrays(source: InputFile, stored: Iterable[StoredArray]) -> list[Entry]:
    """Load the wanted arrays, once all of them are known to be within the limits."""
    every = list(stored)
    starts: dict[str | None, tuple[str, _Examples]] = {}
    rest = {each.key: each for each in every}
    for folder, examples in _groups_of_examples(source, rest):
        keys = [each.key for arrays in examples.values() for each in arrays.values()]
        starts[keys[0]] = folder, examples
        for key in keys:
            del rest[key]
    wanted = {
        key
        for key, each in rest.items()
        if source.admit(key, each.shape, each.itemsize, usable=not each.pickled)
    }
    entries = []
    for each in every:
        if each.key in starts:
            folder, examples = starts[each.key]
            prefix = "" if source.alone and not folder else source.array_name(folder or None)
            entries += gather(source, prefix, ((name, _load(source, own)) for name, own in examples.items()))
        elif each.key in wanted:
            entries += each.load()
    return entries


def _groups_of_examples(
    source: InputFile, rest: dict[str | None, StoredArray]
) -> Iterator[tuple[str, _Examples]]:
    """First the groups that are an example each, from the top down, and then the arrays that are."""
    if any(source.array_name(key) in source.options.layers for key in rest):
        return
    for depth in range(max((key.count("/") for key in rest if key), default=0)):
        folders = defaultdict[str, _Examples](lambda: defaultdict(dict))
        for key, each in rest.items():
            if key and key.count("/") > depth:
                *above, example, within = key.split("/", depth + 1)
                folders["/".join(above)][example][within] = each
        for folder, examples in folders.items():
            first, second, *_ = *examples.values(), {}
            shapes = {key: each.shape for key, each in first.items() if each.floats and each.shape}
            if first.keys() == second.keys() and are_examples(examples, shapes, source.options):
                yield folder, examples
    groups = defaultdict[str, _Examples](dict)
    for key, each in rest.items():
        if key and each.floats and each.shape:
            groups[key.rpartition("/")[0]][last_part(key)] = {"": each}
    has_matrix = any(len(each.shape) > 1 and each.floats for each in rest.values())
    yield from ((name, group) for name, group in groups.items() if _are_rows(source, group, has_matrix))


def _are_rows(source: InputFile, group: _Examples, has_matrix: bool) -> bool:
    shapes, lists = [arrays[""].shape for arrays in group.values()], source.options.lists
    if len(group) < 2 or lists in ("layers", "examples"):
        return len(group) > 1 and lists == "examples"
    named = all(
        any(each.search(name) for each in (LAYER_NAME, NUMBERED_LAYER, NUMBERED_BATCH)) for name in group
    )
    if named or len({(len(shape), shape[-1]) for shape in shapes}) > 1:
        return False
    if len(shapes[0]) == 1:
        # A few such arrays are more often a table's columns, or scores that go with the matrices.
        return len(group) >= MANY and not has_matrix
    return all(shape[0] == 1 for shape in shapes)


def _load(source: InputFile, arrays: dict[str, StoredArray]) -> dict[str, Entry]:
    for each in arrays.values():
        source.budget.check_bytes(source.where(each.key), math.prod(each.shape) * each.itemsize)
    return {key: each.load()[0] for key, each in arrays.items()}
