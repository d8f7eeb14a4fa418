"""A labels file that has ids is joined to a layer by them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers import names
from dirichlens.readers.columns import SAMPLE, as_text, counts_from, identifies, ids_among, is_discrete
from dirichlens.readers.labels import Candidate
from dirichlens.readers.options import NONE, ReadOptions
from dirichlens.readers.source import Entry

_BY_POSITION = "set ids to none to take the labels in their order"


class _Key(NamedTuple):
    """A column that may identify rows."""

    name: str
    values: list[str]
    distinct: bool
    counts: bool
    """It is 0, 1, 2, ... or 1, 2, 3, ..."""

    @property
    def row_numbers(self) -> bool:
        """Such numbers say where a row stands in its own file, which need not be who it is."""
        return self.counts and names.sounds_like_row_numbers(self.name)


class _Match(NamedTuple):
    own: _Key
    theirs: _Key
    rows: Array
    """For each row of the layer, its row in the file, or -1."""

    @property
    def share(self) -> float:
        return float((self.rows >= 0).mean())

    @property
    def in_order(self) -> bool:
        return np.array_equal(self.rows, np.arange(len(self.theirs.values)))


def joined_by_id(
    layer: Entry, beside: Mapping[str, Array], labels: Sequence[Candidate], options: ReadOptions
) -> list[Candidate]:
    """The `labels` of other files, each in the order of the layer's rows where ids say what that is."""
    files: dict[str, list[Candidate]] = {}
    for column in labels:
        files.setdefault(column.file, []).append(column)
    if options.ids == NONE or len(files) == len(labels):
        return list(labels)
    if options.swapped:
        beside = {"column": np.array(layer.column_names, "T")} if layer.column_names else {}
    own, joined, kept, refusal = _keys(beside, options, layer.index), [], [], None
    for columns in files.values():
        alike = [column for column in columns if len(column.values) == len(columns[0].values)]
        table = {column.name: column.values for column in alike} if alike[1:] else {}
        file, theirs, shared = columns[0].file, _keys(table, options), _shared_keys(beside, table, options)
        keys = ([*own, shared[0]], [*theirs, shared[1]]) if shared and shared[0].distinct else (own, theirs)
        try:
            if match := _match(layer, file, *keys, options):
                joined += _reordered(layer, alike, match)
                continue
            if shared:
                _check_order(layer, file, *shared)
            kept += columns
        except InputError as error:
            refusal = error  # Of several files, this may be another layer's.
    if refusal and not joined:
        raise refusal
    return joined or kept


def _keys(columns: Mapping[str, Array], options: ReadOptions, index: str | None = None) -> list[_Key]:
    chosen = [name for name in columns if names.is_called(name, options.ids)]
    keys = []
    for name in chosen or columns:
        values = columns[name]
        is_labels = names.is_called(name, options.labels) or names.sounds_like_labels(name)
        # An id that comes twice by mistake must not hide the column.
        varied = 2 * len(set(values[:SAMPLE].tolist())) > len(values[:SAMPLE]) and is_discrete(values)
        if chosen or name == index or (not is_labels and (varied or names.sounds_like_ids(name))):
            keys.append(_Key(name, as_text(values).tolist(), identifies(values), counts_from(values, 0, 1)))
    return keys


def _shared_keys(
    ours: Mapping[str, Array], theirs: Mapping[str, Array], options: ReadOptions
) -> tuple[_Key, _Key] | None:
    """The columns that both have, such as a subject and a trial, as one key on each side."""
    shared = [
        name
        for name in ours
        if name in theirs and not name.isdigit() and is_discrete(ours[name])
        if not (names.is_called(name, options.labels) or names.sounds_like_labels(name))
        if not names.sounds_like_row_numbers(name)
    ]
    if not shared or options.ids or any(identifies(ours[name]) for name in shared):
        return None

    def key(columns: Mapping[str, Array]) -> _Key:
        values = list(map(" ".join, zip(*(as_text(columns[name]).tolist() for name in shared), strict=True)))
        return _Key(" and ".join(shared), values, len(set(values)) == len(values), False)

    return key(ours), key(theirs)


def _check_order(layer: Entry, file: str, ours: _Key, theirs: _Key) -> None:
    """Columns that identify no row may still show that a join by position would be wrong."""
    if ours.values != theirs.values and Counter(ours.values) == Counter(theirs.values):
        raise InputError(
            f"The values of {ours.name!r} show that {file} and {layer.where} have their rows in different "
            f"orders. Give both a column of ids, or {_BY_POSITION}."
        )


def _match(
    layer: Entry, file: str, own: list[_Key], theirs: list[_Key], options: ReadOptions
) -> _Match | None:
    """How the file's rows go with the layer's. None means by position."""
    ours, others = ([key for key in keys if not key.row_numbers] for keys in (own, theirs))
    if matches := [match for match in _matches(ours, others) if _is_no_chance(match, layer, options)]:
        best = max(matches, key=lambda match: (match.own.distinct, match.share))
        for rival in matches:
            if rival.own.distinct and rival.share == 1 and not np.array_equal(rival.rows, best.rows):
                raise InputError(
                    f"{file} goes with {layer.where} in one order by {best.theirs.name!r}, and in another by "
                    f"{rival.theirs.name!r}. Set ids to the column that identifies the rows."
                )
        return best
    if options.swapped:
        return None
    first, second = _surest(ours, layer.index), _surest(others, None)
    if first and second:
        raise InputError(
            f"The ids of {file}, such as {second.values[-1][:80]!r} in {second.name!r}, are not those of "
            f"{layer.where}, such as {first.values[-1][:80]!r} in {first.name!r}. "
            f"Mend them, or {_BY_POSITION}."
        )
    # One side may number the other's rows, or the numbers may be left over from shuffling a data frame.
    rows = len(layer.values)
    places = [_Key("row", list(map(str, range(start, start + rows))), True, True) for start in (0, 1)]
    pairs = [
        *_matches(places, [key for key in others if key.distinct and not key.counts]),
        *_matches([key for key in ours if key.distinct and not key.counts], [k for k in theirs if k.counts]),
    ]
    doubtful = next((match for match in pairs if match.share == 1 and not match.in_order), None)
    if doubtful and options.ids is None:
        name = doubtful.own.name if doubtful.theirs.counts else doubtful.theirs.name
        raise InputError(
            f"The numbers in {name!r} may say which row of {file} goes with which row of {layer.where}, or "
            f"may be left over from shuffling. Set ids to {name!r} to join by them, or {_BY_POSITION}."
        )
    return doubtful


def _surest(keys: list[_Key], index: str | None) -> _Key | None:
    """The key that is certainly ids. Bare numbers under no name may be those of a data frame's rows."""
    keys = [key for key in keys if not key.counts]
    keys = [key for key in keys if not (names.sounds_like_row_numbers(key.name) and key.values[0].isdigit())]
    columns = {key.name: np.array(key.values, "T") for key in keys}
    name = index if index in columns else ids_among(columns)
    return next((key for key in keys if key.name == name), None)


def _is_no_chance(match: _Match, layer: Entry, options: ReadOptions) -> bool:
    """Small numbers, such as counts of tokens, are among any file's row numbers by chance."""
    own, theirs = match.own, match.theirs
    if names.last_part(own.name).lower() == names.last_part(theirs.name).lower() and not own.name.isdigit():
        return own.distinct or theirs.distinct or names.sounds_like_ids(own.name)
    meant = own.distinct or own.name == layer.index or names.is_called(own.name, options.ids)
    if theirs.counts or own.counts:
        return meant and match.share == 1
    return meant and 2 * (match.rows >= 0).sum() >= min(len(own.values), len(theirs.values))


def _matches(own: list[_Key], theirs: list[_Key]) -> Iterator[_Match]:
    """The pairs of keys that share ids, as they stand or else without their folders and extensions."""
    for ours, key in product(own, theirs):
        for spell in (list, _bare):
            wanted, given = spell(ours.values), spell(key.values)
            places = {value: row for row, value in enumerate(given) if value}
            rows = np.arange(len(given)) if wanted == given else np.array([places.get(x, -1) for x in wanted])
            if (rows >= 0).any() and len(set(wanted)) == len(set(ours.values)):
                yield _Match(ours, key._replace(values=given), rows)
                break


def _bare(ids: list[str]) -> list[str]:
    """As "7" for "images/007.png"."""
    return [re.sub(r"^(.*[/\\])?(0+(?=\d))?|\.([A-Za-z]\w{1,4}|0)$", "", each) for each in ids]


def _reordered(layer: Entry, columns: list[Candidate], match: _Match) -> list[Candidate]:
    file, key, rows = columns[0].file, match.theirs, match.rows
    if not match.in_order:
        _check_repeats(columns, key)
    spare = len(key.values) - len(np.unique(rows[rows >= 0]))
    layer.notices.append(
        f"Joined {file} to the rows by its {key.name!r}"
        + (f", and left out {spare:,} of its rows that match none." if spare else ".")
        + " Set ids to none to join by position."
    )
    return [
        replace(
            column,
            where=f"{column.where} (joined by {key.name!r})",
            values=np.append(as_text(column.values), "")[rows] if match.share < 1 else column.values[rows],
            may_have_header=False,
            blank_lines=None,
        )
        for column in columns
    ]


def _check_repeats(columns: list[Candidate], key: _Key) -> None:
    last = {value: row for row, value in enumerate(key.values)}
    same = np.array([last[value] if value else row for row, value in enumerate(key.values)])
    for column in columns if len(last) < len(same) else ():
        values = as_text(column.values)
        if (differs := values != values[same]).any() and not identifies(values):
            raise InputError(
                f"{column.file} has the id {key.values[differs.argmax()][:80]!r} more than once, with "
                f"different values in {column.name!r}. Mend it, or {_BY_POSITION}."
            )
