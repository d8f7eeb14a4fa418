"""Files or arrays that each hold a batch of rows are one layer."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.columns import as_text, counts_from
from dirichlens.readers.labels import Candidate
from dirichlens.readers.names import LAYER_NAME, NUMBERED_BATCH, NUMBERED_LAYER, accompanies_layers
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.source import Budget, Entry

# As Spark and Hugging Face Datasets name the parts of a table.
_SHARD = re.compile(r"(?<![^/])part-\d{5}[^/]*|-\d{5}-of-\d{5}[^/]*")
_NUMBER = re.compile(rf"{NUMBERED_LAYER.pattern}|(?P<free>\d+)")
_MANY = 10


def joined_name(name: str, file: str = "") -> str:
    """The name without what would number it as a batch."""
    return _tidy(_counters(name, file)[0])


def join_batches(entries: Sequence[Entry], options: ReadOptions, budget: Budget) -> dict[str, Entry]:
    """For each array's name, what it has become: itself, or the layer that it is a batch of."""
    found, series = {entry.name: entry for entry in entries}, defaultdict(list)
    for entry in (entry for entry in entries if entry.values.ndim):
        series[_counters(entry.name, entry.file)[0]].append(entry)
    groups = {name: parts for name, parts in series.items() if parts[1:] and _are_batches(parts, options)}
    if not groups and options.lists == "batches":
        groups = _unnumbered(entries)
    for name, parts in groups.items():
        joined = stack(parts, budget, "Set lists to layers to read each by itself.")
        joined.name, joined.where = _tidy(name) or "parts", f"the table that starts with {parts[0].where}"
        joined.notices.insert(
            0,
            f"Joined {len(parts)} parts by rows, {parts[0].name!r} to {parts[-1].name!r}. "
            "Set lists to layers to part them.",
        )
        found |= dict.fromkeys((part.name for part in parts), joined)
    if options.lists == "auto":
        _check_lengths([entry for entry in entries if found[entry.name] is entry])
    return found


def join_labels(labels: Sequence[Candidate]) -> list[Candidate]:
    """The labels files that are numbered as batches are, as one."""
    columns = defaultdict(list)
    for each in labels:
        columns[_counters(each.file, "")[0], each.name].append(each)
    return [
        replace(parts[0], values=_concatenate([part.values for part in parts]), blank_lines=None)
        if parts[1:]
        else parts[0]
        for parts in columns.values()
    ]


def stack(parts: Sequence[Entry], budget: Budget, remedy: str) -> Entry:
    """The rows of them all. Sequences of tokens are padded to the longest."""
    # Spark writes a file for an empty partition too.
    first, *others = parts = [part for part in parts if len(part.values)] or parts
    for part in others:
        if _columns(part) != _columns(first):
            raise InputError(
                f"{part.where}, of shape {part.values.shape}, and {first.where}, of shape "
                f"{first.values.shape}, cannot be rows of one layer: their columns differ. {remedy}"
            )
    arrays, real = [part.values for part in parts], None
    if len({each.shape[1:2] for each in arrays}) > 1 or any(part.real is not None for part in parts):
        longest = max(each.shape[1] for each in arrays)
        budget.check_bytes(first.where, sum(map(len, arrays)) * longest * first.values[:1, :1].nbytes)
        marks = [np.ones(part.values.shape[:2], bool) if part.real is None else part.real for part in parts]
        arrays, real = [_pad(each, longest) for each in arrays], np.vstack([_pad(m, longest) for m in marks])
    beside = {name: _concatenate([part.side_columns[name] for part in parts]) for name in first.side_columns}
    index = first.index
    if index and all(counts_from(part.side_columns[index], 0, 1) for part in parts) and others:
        del beside[index]  # Each part numbered its own rows.
        index = None
    notices = list(dict.fromkeys(notice for part in parts for notice in part.notices))[:_MANY]
    return replace(
        first, values=_concatenate(arrays), real=real, side_columns=beside, index=index, notices=notices
    )


def _counters(name: str, file: str) -> tuple[str, tuple[int, ...]]:
    """The name with a gap for each number that may count batches, and those numbers."""
    if _SHARD.search(name):
        return _SHARD.sub("\0", name), ()
    if NUMBERED_BATCH.search(name):
        return NUMBERED_BATCH.sub("\0", name), tuple(int(n[:18]) for _, n in NUMBERED_BATCH.findall(name))
    # Among several files, a number within a file is that of a layer.
    outer, inner = name[: len(file) or None], name[len(file) or len(name) :]
    numbers = tuple(int(match[0][:18]) for match in _NUMBER.finditer(outer) if match["free"])
    return _NUMBER.sub(lambda match: "\0" if match["free"] else match[0], outer) + inner, numbers


def _tidy(name: str) -> str:
    return re.sub(r"/+", "/", re.sub(r"[-_. ]?\x00", "", name)).strip("/-_. ")


def _are_batches(parts: list[Entry], options: ReadOptions) -> bool:
    if _SHARD.search(parts[0].name):
        return True
    named, numbers = NUMBERED_BATCH.search(parts[0].name), [_counters(p.name, p.file)[1] for p in parts]
    varying = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    in_one_series = bool(named) or all(len(set(column)) == len(parts) for column in varying)
    if options.lists == "batches":
        if not in_one_series:
            raise InputError(
                f"Several numbers vary in names such as {parts[-1].name!r}, and any may count the batches. "
                "Name them as in layer3_batch0, or set lists to layers."
            )
        return True
    if not in_one_series or len({_columns(part) for part in parts}) > 1:
        return False
    counted = all(min(column) <= 1 and len(set(column)) == np.ptp(column) + 1 for column in varying)
    # Layers see equally many examples, whereas a loader's last batch is short.
    *full, last = [len(part.values) for part in parts]
    if (named and counted) or (len(set(full)) == 1 and last < full[0] and (named or len(full) > 1)):
        return True
    if parts[0].file and parts[0].values.ndim > 1 and not LAYER_NAME.search(parts[0].name):
        for part in parts:
            part.notices.append(
                "Took each of the numbered files as a layer. Set lists to batches to join them."
            )
    return False


def _unnumbered(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """The arrays of one name in files that are not plainly numbered, such as train.npz and test.npz."""
    groups = defaultdict(list)
    for entry in entries:
        key = entry.name.removeprefix(entry.file)
        is_matrix = entry.values.ndim > 1 and entry.values.dtype.kind == "f"
        free = not (entry.joined or LAYER_NAME.search(entry.file) or accompanies_layers(entry.file))
        if entry.file and entry.values.ndim and (key or is_matrix) and free:
            groups[key].append(entry)
    return {key: parts for key, parts in groups.items() if parts[1:]}


def _check_lengths(entries: Sequence[Entry]) -> None:
    """Many matrices of one width and many lengths are seldom layers, but what they are cannot be told."""
    widths = defaultdict(list)
    for entry in entries:
        if entry.values.ndim == 2 and entry.values.dtype.kind == "f":
            widths[entry.values.shape[1]].append(entry)
    for alike in widths.values():
        examples = {NUMBERED_LAYER.sub("", entry.name) for entry in alike}
        if len(examples) >= _MANY and len({len(entry.values) for entry in alike}) > 3:
            raise InputError(
                f"{len(alike)} arrays, from {alike[0].name!r} on, differ only in length. Set lists to "
                "examples if each holds one example's tokens, to batches to join their rows, or to layers."
            )


def _columns(part: Entry) -> tuple[object, ...]:
    """What all the parts of a layer share. They may differ in their number of tokens."""
    shape, per_token = part.values.shape, part.values.dtype.kind != "f" and accompanies_layers(part.name)
    units = shape[2:] if len(shape) == 3 or per_token or part.real is not None else shape[1:]
    return len(shape), units, part.column_names, tuple(part.side_columns)


def _pad(values: Array, length: int) -> Array:
    return np.pad(values, [(0, 0), (0, length - values.shape[1]), *[(0, 0)] * (values.ndim - 2)])


def _concatenate(arrays: list[Array]) -> Array:
    mixed = len({each.dtype.kind in "iubf" for each in arrays}) > 1
    return np.concatenate([as_text(each) for each in arrays] if mixed else arrays)
