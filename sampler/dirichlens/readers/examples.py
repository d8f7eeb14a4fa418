"""Files, groups or arrays that each hold one example are the rows of a layer."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers import names
from dirichlens.readers.batches import stack
from dirichlens.readers.columns import as_text
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.padding import arrange_tokens, is_mask, reduce_axes
from dirichlens.readers.source import MADE_INDEX, Budget, Entry, InputFile, listing
from dirichlens.readers.sparse import holds_positions

MANY = 10
_REMEDY = "Set lists to layers, or pool to another way."


class Place(NamedTuple):
    """What a file's path says: whose it is, and of which layer."""

    layer: str
    example: str


def are_examples(
    examples: Collection[str], shapes: Mapping[str, tuple[int, ...]], options: ReadOptions
) -> bool:
    """Whether these files or groups, each with arrays of floats of such `shapes`, are an example each."""
    if len(examples) < 2 or not shapes or options.lists in ("layers", "batches"):
        return False
    # Otherwise it is the arrays within each that are the examples.
    of_layers = all(
        re.fullmatch(r"\d{1,2}", names.last_part(key)) or names.NUMBERED_LAYER.search(key) for key in shapes
    )
    if all(map(names.LAYER_NAME.search, examples)) or (len(shapes) > len(examples) and not of_layers):
        return False
    one_row = all(len(shape) > 1 and shape[0] == 1 < shape[-1] for shape in shapes.values())
    if options.lists == "examples" or one_row:
        return True
    return len(examples) >= MANY and all(
        shape[0] == 1 or shape[1:] in ((), (1,)) for shape in shapes.values()
    )


def places_of(stems: Sequence[str]) -> list[Place]:
    """For paths such as layer3/cat7, cat7_layer3, cat7/pooled, test/cat7 and cats/7."""
    layers = ["_".join(match[0] for match in names.NUMBERED_LAYER.finditer(stem)) for stem in stems]
    rests = [re.sub(r"[-_. ]*/[-_./ ]*", "/", names.NUMBERED_LAYER.sub("", s)).strip("-_./ ") for s in stems]
    if len(set(rests)) == 1:
        return [Place("", stem) for stem in stems]
    folders, files = zip(*(rest.rpartition("/")[::2] for rest in rests), strict=True)
    if len(set(files)) < len(set(folders)):
        folders, files = files, folders
    elif not all(map(names.splits_in, folders)) and len(set(files)) * len(set(folders)) > len(set(rests)):
        # Layers hold the same examples, whereas these folders, as of classes, each hold their own.
        folders, files = ("",) * len(stems), tuple(rests)
    parts = zip(folders, layers, files, strict=True)
    return [Place("/".join(filter(None, (folder, layer))), file) for folder, layer, file in parts]


def gather(source: InputFile, prefix: str, examples: Iterable[tuple[str, dict[str, Entry]]]) -> list[Entry]:
    """A layer for each key of the examples' arrays. Their single values become the columns beside it.

    Tokens are pooled as they come, so only one example's are held at a time.
    """
    options, budget, ids, keys = source.options, source.budget, list[str](), None
    rows, single = defaultdict[str, list[Entry]](list), defaultdict[str, list[Array]](list)

    def name_of(key: str) -> str:
        return "/".join(filter(None, (prefix, key))) or source.stem

    for example, arrays in examples:
        if keys is None:
            keys = _sort(source, {key: name_of(key) for key in arrays}, arrays)
        if lacking := [key for key in keys if key not in arrays]:
            raise InputError(
                f"{example!r} lacks {listing(lacking)}, which {ids[0]!r} has. Mend it, or set layers."
            )
        ids.append(example)
        budget.check_count(source.name, len(ids), "rows")
        arrays = {key: replace(each, values=_one_example(each.values)) for key, each in arrays.items()}
        for key, is_layer in keys.items():
            if is_layer:
                rows[key].append(row := _row(arrays[key], list(arrays.values()), options, budget))
                budget.allocate(row.where, row.values.nbytes)
            elif arrays[key].values.size == 1:
                single[key].append(arrays[key].values.ravel())
            else:
                raise InputError(f"{arrays[key].where} has several values, where {ids[0]!r} has one.")
    beside = {MADE_INDEX: np.array(ids, "T")} | {key: _column(values) for key, values in single.items()}
    if all("/" in example for example in ids):
        beside["folder"] = np.array([example.rpartition("/")[0] for example in ids], "T")
    taken = (
        f"Took each of {len(ids)} arrays, {ids[0]!r} to {ids[-1]!r}, as one example, with its name as the "
        "id. Set lists to layers to part them."
    )
    layers = []
    for key, parts in rows.items():
        layer = stack(parts, budget, _REMEDY)
        layer.name, layer.file, layer.where = name_of(key), "", f"the layer that starts with {parts[0].where}"
        layer.notices, layer.side_columns, layer.index = [taken, *parts[0].notices], dict(beside), MADE_INDEX
        lengths = [part.lengths for part in parts if part.lengths is not None]
        layer.lengths = np.concatenate(lengths) if len(lengths) == len(parts) else None
        budget.count_array(source.name, layer.name)
        layers.append(layer)
    return layers


def _sort(source: InputFile, full_names: Mapping[str, str], arrays: Mapping[str, Entry]) -> dict[str, bool]:
    """The keys to keep, and whether each is a layer rather than a single value."""
    keys, layers = {}, source.options.layers
    for key, entry in arrays.items():
        values = entry.values
        floats = values.dtype.kind == "f" and values.ndim > 0 and not is_mask(entry)
        if values.size == 1 and key:
            keys[key] = False
        elif holds_positions(entry) or (floats and (not layers or full_names[key] in layers)):
            keys[key] = True
        elif floats:
            source.budget.passed_over.append(full_names[key])
        elif not names.accompanies_layers(key):
            source.leave_out([full_names[key]], "neither activations nor a single value")
    return keys


def _one_example(values: Array) -> Array:
    # np.savetxt writes a vector as a column.
    values = values[:, 0] if values.shape[1:] == (1,) and len(values) > 1 else values
    return values if values.ndim > 1 and len(values) == 1 else values[None]


def _row(entry: Entry, beside: list[Entry], options: ReadOptions, budget: Budget) -> Entry:
    row = Entry(entry.name, entry.where, entry.values, list(entry.notices), entry.column_names)
    if row.values.ndim > 2 and holds_positions(row):
        raise InputError(
            f"{row.where} holds the positions of sparse codes for each token, which are not read from one "
            "file or group for each example. Save the codes of all examples as one pair of arrays."
        )
    if row.values.ndim > 2 and options.pool == "tokens":
        padding, _ = arrange_tokens(row, beside, options)
        row.real = padding.real if padding else None
    elif row.values.ndim > 2:
        reduce_axes(row, beside, options)
        row.values = row.values.copy()  # A view would keep all the tokens in memory.
    budget.check_count(row.where, row.values.shape[-1], "columns")
    return row


def _column(values: list[Array]) -> Array:
    numeric = all(each.dtype.kind in "iubf" for each in values)
    return np.concatenate(values if numeric else [as_text(each) for each in values])
