"""The role of each column, for every format that has columns: a dimension, labels, ids or texts.

`sort_columns` parts the dimensions from the columns beside them. The functions after it choose among those.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers import names as named
from dirichlens.readers.options import NONE
from dirichlens.readers.source import Entry, InputFile, listing

SAMPLE = 1000
NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?|[-+]?[iI]nf")
"""It does not match "007", which as a number would lose its zeros."""
_ENOUGH_ROWS = 10
# Words in a column's name, from the most telling of classes to the least.
_CLASS_WORDS = (
    {"celltype", "type", "annotation", "species", "genre", "topic", "sentiment"},
    {"cluster", "clusters", "leiden", "louvain"},
)
_FLAG_WORDS = {"is", "has", "flag", "doublet", "outlier", "qc"}
_DESIGN_WORDS = {"batch", "sample", "donor", "split", "fold", "sex", "phase", "id"}


@dataclass(frozen=True)
class FirstValues:
    """A table's first rows, and for each column what is known of it."""

    names: Sequence[str]
    numbers: Array
    """Rows x columns, with NaN for what is no number."""
    numeric: Array
    integer: Array
    """Typed or written as integers, as 7.0 is not."""
    index: Array
    """Marked by the format as the table's index."""
    headed: bool = True


@dataclass(frozen=True)
class ColumnRoles:
    """Positions: of the dimensions, and of the columns beside them."""

    data: list[int]
    side: list[int]
    index: int | None
    notices: list[str]


def sort_columns(source: InputFile, table: FirstValues, used: range, *, has_lists: bool) -> ColumnRoles:
    """In a table that `has_lists`, those are the data, and no other column is."""
    options, names = source.options, table.names
    wanted = [at for at in used if names[at] not in options.ignore]
    index = next((at for at in wanted if table.index[at]), None)
    numeric = [
        at
        for at in wanted
        if table.numeric[at] and names[at] not in (options.labels, options.ids, *options.attributes)
    ]
    whole = ~(np.isfinite(table.numbers) & (table.numbers != table.numbers.round())).any(0)
    # Not the y of coordinates, nor one of label_0, label_1, ...
    labels = {at for at in numeric if whole[at] and named.sounds_like_labels(names[at])}
    labels = set() if options.labels == NONE or len(labels) >= min(3, len(names)) else labels
    labels -= {at for at in labels if names[at] in ("y", "Y") and {"x", "X"} & set(names)}
    data = [at for at in numeric if at not in labels]
    apart = {at for at in data if table.index[at]}
    if has_lists or source.of_labels:
        fractions = [names[at] for at in data if not whole[at]]
        notice = f"The data is the column of lists, and not {listing(fractions)}. Set ignore to change that."
        return ColumnRoles([], wanted, index, [notice] if fractions else [])
    if options.index is not False:
        apart |= {at for at in data if whole[at] and named.sounds_like_ids(names[at])}
        apart |= _stray_integers(source, table, [at for at in data if at not in apart], whole)
    notice = (
        f"Took {listing([names[at] for at in sorted(apart)])} to number or describe the rows, and not as "
        "dimensions. Set index to false to change that."
    )
    kept = set(data) - apart
    return ColumnRoles(sorted(kept), sorted(set(wanted) - kept), index, [notice] if apart else [])


def _stray_integers(source: InputFile, table: FirstValues, data: list[int], whole: Array) -> set[int]:
    """The columns of whole numbers that are no activations, judged by the columns around them."""
    names, numbers = table.names, table.numbers
    if not whole[data].any():
        return set()
    series = numbered_series([names[at] for at in data]) if table.headed else set()
    kinds = {at: len(np.unique(numbers[:, at])) for at in data if whole[at]}
    stray = {
        at for at in kinds if series and names[at] not in series and (table.integer[at] or kinds[at] > 1)
    }
    varying, others = (
        [at for at in kinds.keys() - stray if kinds[at] > 1],
        [at for at in data if not whole[at]],
    )
    # Where other columns hold many whole numbers too, these are units that are mostly 0, or counts.
    fractional = len(others) >= len(varying) > 0 and (numbers[:, others] % 1 == 0).mean() < 0.2
    for at in sorted(varying) if fractional and len(numbers) >= _ENOUGH_ROWS else ():
        if kinds[at] == len(numbers) and (table.integer[at] or (at == data[0] and numbers[:, at].min() >= 0)):
            stray.add(at)
        elif table.integer[at] and not series:
            raise InputError(
                f"{source.name}: column {names[at]!r} holds whole numbers among columns of fractions, so it "
                "may be ids, classes or counts. Name it in labels, ids or ignore or, if it is a dimension, "
                "set index to false."
            )
    return stray


def numbered_series(names: Sequence[str]) -> set[str]:
    """The names such as emb_0, emb_1, ..., if one such series makes up much of the table."""
    stems = {name: stem for name in names if (stem := re.sub(r"\d+", "#", name)) != name}
    sizes = Counter(stems.values())
    if max(sizes.values(), default=0) < max(2, len(names) / 3):
        return set()
    return {name for name, stem in stems.items() if sizes[stem] > 1}


def check_ignored(source: InputFile, names: Sequence[str]) -> None:
    if source.alone and (unknown := [name for name in source.options.ignore if name not in names]):
        raise InputError(f"{source.name} has no column {listing(unknown)} to ignore, only {listing(names)}.")


def check_vectors_were_read(source: InputFile, doubtful: Collection[str], dimensions: Sequence[str]) -> None:
    """Where the vectors cannot be read, a count or a score beside them must not pass for the data."""
    vectors = [name for name in doubtful if name != source.options.labels]
    if vectors and not source.of_labels and not numbered_series(dimensions):
        raise InputError(
            f"{source.name}: column {vectors[0]!r} may hold the activations, but its cells cannot be "
            "read as lists of numbers. Save it as lists, with DataFrame.to_parquet, or name it in ignore."
        )


def add_columns(entry: Entry, names: Sequence[str], roles: ColumnRoles, columns: Mapping[str, Array]) -> None:
    """Put a table's other columns beside its data."""
    entry.side_columns = {name: columns[name] for at in roles.side if (name := names[at]) in columns}
    entry.index = None if roles.index is None else names[roles.index]
    entry.notices += roles.notices


def may_be_labels(name: str, values: Array) -> bool:
    """Whether a column that nobody chose has classes: values that come again, in most of its rows."""
    given = values[~gaps_in(values)]
    if 2 * len(given) <= len(values) or named.sounds_like_lengths(name) or not is_discrete(given):
        return False
    names_rows = named.sounds_like_texts(name) or named.sounds_like_ids(name)
    return len(set(given.tolist())) <= (0.5 if names_rows else 0.9) * len(given)


def rank_as_labels(name: str, values: Array, layer: str = "") -> tuple[object, ...]:
    """The least is the best: by name, then named like the layer (test_y for test_x), then by fewest kinds."""
    words, kinds = named.words_of(named.last_part(name)), set(values[~gaps_in(values)].tolist())
    truths = len(kinds) <= 2 and {str(kind).lower() for kind in kinds} <= {"true", "false", "0", "1"}
    by_name = [named.sounds_like_labels(name), *(bool(words & each) for each in _CLASS_WORDS), True]
    return (
        len(kinds) < 2,
        bool(words & _FLAG_WORDS),
        by_name.index(True),
        2 * gaps_in(values).sum() > len(values),
        -len(named.words_of(name) & named.words_of(layer)),
        truths,
        bool(words & _DESIGN_WORDS),
        len(kinds),
    )


def sounds_like_classes(name: str) -> bool:
    """Whether whole numbers under this name are codes, which have no order."""
    words = named.words_of(named.last_part(name))
    coded = _DESIGN_WORDS.union(*_CLASS_WORDS, {"speaker", "subject", "group", "source"})
    counted = named.sounds_like_lengths(name) or words & {"n", "num", "count", "size", "age"}
    return not counted and bool(
        words & coded or named.sounds_like_labels(name) or named.sounds_like_ids(name)
    )


def _are_amounts(name: str, values: Array) -> bool:
    """Whether it holds counts or fractions, which a text file gives as strings."""
    cells = set(as_text(values[:SAMPLE]).tolist()) - {""}
    numbers = all(map(NUMBER.fullmatch, cells))
    return numbers and (
        named.sounds_like_lengths(name) or any(not float(cell).is_integer() for cell in cells)
    )


def texts_among(columns: Mapping[str, Array]) -> str | None:
    """The column that is named like texts, or else the longest text that differs in most rows."""
    strings = {
        name: values[:SAMPLE]
        for name, values in columns.items()
        if values.dtype.kind in "SUT" and not named.sounds_like_ids(name) and not _are_amounts(name, values)
    }
    varied = [name for name, values in strings.items() if 2 * len(set(values.tolist())) > len(values)]
    known = (name for name in strings if name in varied or not named.sounds_like_labels(name))
    return next(filter(named.sounds_like_texts, known), None) or max(
        (
            name
            for name in varied
            if not named.sounds_like_labels(name)
            and not all(map(NUMBER.fullmatch, as_text(strings[name]).tolist()))
        ),
        key=lambda name: np.strings.str_len(strings[name]).sum(),
        default=None,
    )


def ids_among(columns: Mapping[str, Array]) -> str | None:
    """A column that differs in every row: one named like ids, or else of single words or whole numbers."""

    def is_short(name: str) -> bool:
        # Words identify their vectors, whereas sentences are too long to.
        sample = columns[name][:SAMPLE]
        counted = sample.dtype.kind in "iuf" and (
            len(sample) < _ENOUGH_ROWS or named.sounds_like_lengths(name)
        )
        return not counted and not _are_amounts(name, sample) and " " not in "".join(as_text(sample))

    keys = (*filter(named.sounds_like_ids, columns), *filter(is_short, columns))
    return next((name for name in keys if identifies(columns[name])), None)


def identifies(values: Array) -> bool:
    distinct = all(len(set(part.tolist())) == len(part) for part in (values[:SAMPLE], values))
    return distinct and is_discrete(values)


def counts_from(values: Array, *starts: int) -> bool:
    first = as_text(values[:SAMPLE]).tolist()
    return any(first == list(map(str, range(start, start + len(first)))) for start in starts)


def is_discrete(values: Array) -> bool:
    """pandas keeps integers as floats once one is missing, and Spark always does."""
    return values.dtype.kind != "f" or np.array_equal(values, values.round(), equal_nan=True)


def gaps_in(values: Array) -> Array:
    if values.dtype.kind == "f":
        return np.asarray(~np.isfinite(values))
    return np.strings.str_len(values) == 0 if values.dtype.kind in "SUT" else np.zeros(len(values), bool)


def as_text(values: Array) -> Array:
    """With 7 for 7.0, and a blank for what is missing."""
    if values.dtype.kind == "f":
        gaps = gaps_in(values)
        filled = np.where(gaps, 0, values)
        whole = is_discrete(filled) and np.abs(filled).max(initial=0) < 2**63
        return np.where(gaps, "", (filled.astype(np.int64) if whole else filled.astype(str)).astype("T"))
    return (np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values).astype("T")
