"""A table that Spark or Hugging Face Datasets wrote as several files is one layer."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dirichlens.errors import InputError
from dirichlens.readers.source import Entry

_SHARD = re.compile(r"(?<![^/])part-\d{5}[^/]*|-\d{5}-of-\d{5}[^/]*")


def join_shards(entries: Sequence[Entry]) -> list[Entry]:
    tables: dict[str | int, list[Entry]] = defaultdict(list)
    for at, entry in enumerate(entries):
        is_shard = _SHARD.search(entry.name) and entry.values.ndim
        tables[_SHARD.sub("", entry.name).replace("//", "/").strip("/") if is_shard else at].append(entry)
    return [shards[0] if len(shards) == 1 else _join(str(name), shards) for name, shards in tables.items()]


def _join(name: str, shards: list[Entry]) -> Entry:
    # Spark writes a file for an empty partition too.
    first, *others = filled = [shard for shard in shards if len(shard.values)] or shards
    for shard in others:
        if _columns(shard) != _columns(first):
            raise InputError(
                f"{shard.where} and {first.where} are named as parts of one table, but their columns differ. "
                "Set lists to layers to read each by itself."
            )
    joined = f"Joined {len(shards)} files by rows, as parts of one table. Set lists to layers to part them."
    return replace(
        first,
        name=name or "parts",
        where=f"the table that starts with {first.where}",
        values=np.concatenate([shard.values for shard in filled]),
        notices=[joined, *dict.fromkeys(notice for shard in filled for notice in shard.notices)],
        side_columns={
            column: np.concatenate([shard.side_columns[column] for shard in filled])
            for column in first.side_columns
        },
        ids=None if first.ids is None else np.concatenate([shard.ids for shard in filled]),
    )


def _columns(shard: Entry) -> tuple[object, ...]:
    return shard.values.shape[1:], shard.column_names, list(shard.side_columns), shard.ids is None
