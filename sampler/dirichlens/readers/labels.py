"""Labels from a column, an array or a second file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.options import NO_LABELS, ReadOptions
from dirichlens.readers.source import Entry, listing, sounds_like_labels

_LONGEST_LABEL = 200
# As 7, 7.0 or np.savetxt's 7.000e+00. "007" is a name: as an integer it would lose its zeros.
_INTEGER = re.compile(r"-?(0|[1-9]\d{0,14})(\.0*)?|-?\d\.\d{6,}e\+0\d")


@dataclass(frozen=True)
class Candidate:
    """Values that may be a layer's labels."""

    name: str
    where: str
    values: Array
    meant: bool
    """The user surely meant these as labels, so a wrong length is an error."""
    may_have_header: bool = False


def as_candidate(entry: Entry, *, meant: bool) -> Candidate | None:
    """The array as labels, if it can be: one value for each row, or one-hot rows."""
    values, where = entry.values, entry.where
    if values.ndim == 2 and values.shape[1] == 1 and (meant or values.dtype.kind != "f"):
        values = values[:, 0]
    elif meant and values.ndim == 2 and _one_hot(values):
        values, where = values.argmax(1), f"{where} (one-hot)"
    if values.ndim != 1 or values.dtype.kind not in ("iubSUTf" if meant else "iubSUT"):
        return None
    return Candidate(entry.name, where, values, meant)


def choose_labels(
    layer: Entry, others: Sequence[Candidate], options: ReadOptions, *, per_column: bool
) -> tuple[Array | None, Array | None]:
    """The layer's labels and which of them are missing. What was guessed goes into its notices."""
    own = [
        Candidate(name, f"column {name!r}", values, sounds_like_labels(name))
        for name, values in layer.side_columns.items()
    ]
    candidates = [*others, *own]
    if options.labels == NO_LABELS:
        candidates = []
    elif options.labels is not None:
        names = [candidate.name for candidate in candidates]
        candidates = [replace(found, meant=True) for found in candidates if _is_named(found, options.labels)]
        if not candidates:
            have = (
                f"It has {listing(names or layer.column_names or ())}." if names or layer.column_names else ""
            )
            raise InputError(
                f"{layer.where} has no column or array {options.labels!r} for labels. {have}".strip()
            )

    length = layer.values.shape[per_column]
    fitting = [fitted for candidate in candidates if (fitted := _fitted(candidate, length))]
    best = min(filter(_plausible, fitting), key=lambda found: _rank(found, layer), default=None)
    if unused := [found.name for found in own if best is None or found.name != best.name]:
        layer.notices.append(f"Left out column {listing(unused)}: not data.")
    if best is None:
        meant = next((candidate for candidate in candidates if candidate.meant), None)
        if meant and per_column and _fitted(meant, len(layer.values)):
            layer.notices.append("The labels are not used: the rows that they describe are now columns.")
        elif meant:
            raise InputError(
                f"{meant.where} has {len(meant.values)} labels, but {layer.where} has {len(layer.values)} "
                "rows. Save one label for each row, or set labels to none."
            )
        return None, None
    if options.labels is None or best.may_have_header:
        layer.notices.append(f"Took the labels from {best.where}. Set labels to another name, or to none.")
    gaps = _gaps(best.values)
    if gaps.any() and not options.drop_bad_rows:
        raise InputError(
            f"{layer.where}: row {gaps.argmax() + 1} has no label in {best.where}. "
            "Mend it, set drop_bad_rows to leave such rows out, or set labels to none."
        )
    return _clean(best.values, gaps), gaps


def _one_hot(values: Array) -> bool:
    return values.dtype.kind in "iubf" and bool(np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all())


def _is_named(candidate: Candidate, name: str) -> bool:
    return name in (candidate.name, candidate.name.rpartition("/")[2])


def _fitted(candidate: Candidate, length: int) -> Candidate | None:
    if candidate.may_have_header and len(candidate.values) == length + 1:
        where = f"{candidate.where}, whose first line ({candidate.values[0]!r}) is a header"
        return replace(candidate, where=where, values=candidate.values[1:])
    return replace(candidate, may_have_header=False) if len(candidate.values) == length else None


def _plausible(candidate: Candidate) -> bool:
    """Nobody's labels by chance: a sparse column of notes, or integers that identify rows."""
    values = candidate.values
    identifies = values.dtype.kind in "iu" and len(np.unique(values)) == len(values)
    return candidate.meant or not (identifies or _gaps(values).any())


def _rank(candidate: Candidate, layer: Entry) -> tuple[bool, bool, int, int]:
    """Labels by name first, then those named like the layer (test_y for test_x), then the fewest kinds."""
    shared = set(re.split(r"[\W_]", candidate.name)) & set(re.split(r"[\W_]", layer.name))
    kinds = len(np.unique(candidate.values))
    return (
        not candidate.meant,
        not sounds_like_labels(candidate.name),
        -len(shared),
        kinds if kinds > 1 else len(candidate.values) + 1,
    )


def _gaps(values: Array) -> Array:
    if values.dtype.kind == "f":
        return np.asarray(~np.isfinite(values))
    return np.strings.str_len(values) == 0 if values.dtype.kind in "SUT" else np.zeros(len(values), bool)


def _clean(values: Array, gaps: Array) -> Array:
    """Integers where every label is one, and strings otherwise."""
    if values.dtype.kind in "iub":
        return values.astype(np.int64)
    kinds, codes = np.unique(np.where(gaps, values[gaps.argmin()], values), return_inverse=True)
    texts = [kind.decode(errors="replace") if isinstance(kind, bytes) else str(kind) for kind in kinds]
    if all(_INTEGER.fullmatch(text) and float(text).is_integer() for text in texts):
        return np.array([float(text) for text in texts]).astype(np.int64)[codes]
    return np.array([text[:_LONGEST_LABEL] for text in texts])[codes]
