"""The ids and texts of a layer's rows, from the columns and arrays beside it."""

from collections.abc import Sequence

import numpy as np

from dirichlens.arrays import Array
from dirichlens.readers.labels import Candidate, fitted_to
from dirichlens.readers.source import (
    Entry,
    left_out,
    of_another_split,
    sounds_like_ids,
    sounds_like_labels,
    sounds_like_texts,
)

_SAMPLE = 1000


def name_rows(layer: Entry, others: Sequence[Candidate], labels: set[str]) -> tuple[Array | None, set[str]]:
    """Give the layer its ids, and return its texts and the names of what was used for either.

    Every column beside it that is neither these nor one of the `labels` is named in a notice.
    """
    rows = len(layer.values)
    fitting = [fitted_to(each, rows) for each in others if not of_another_split(each.name, layer.name)]
    columns = {each.name: each.values for each in fitting if each} | layer.side_columns
    columns = {name: values for name, values in columns.items() if values.dtype.kind in "iuSUT"}
    variety = {
        name: len(set(values[:_SAMPLE].tolist())) / min(rows, _SAMPLE) for name, values in columns.items()
    }
    free = [name for name in columns if not sounds_like_labels(name) and not sounds_like_ids(name)]
    strings = [name for name in free if columns[name].dtype.kind in "SUT"]
    texts = next(filter(sounds_like_texts, strings), None) or max(
        (name for name in strings if variety[name] > 0.5),
        key=lambda name: np.strings.str_len(columns[name][:_SAMPLE]).sum(),
        default=None,
    )
    # Words identify their vectors, whereas sentences are too long to.
    short = [name for name in strings if " " not in "".join(_as_text(columns[name][:_SAMPLE]))]
    keys = [name for name in (*filter(sounds_like_ids, columns), *short) if variety[name] == 1]
    counted = layer.ids is not None and layer.ids[:_SAMPLE].tolist() == list(
        map(str, range(min(rows, _SAMPLE)))
    )
    ids = next((name for name in keys if len(set(columns[name].tolist())) == rows), None)
    ids = ids if layer.ids is None or counted else None
    layer.ids = _as_text(columns[ids]) if ids else None if counted else layer.ids

    used = {name for name in (ids, texts) if name}
    notices = [
        f"Took the {what} from {name!r}."
        for what, name in (("ids", ids), ("texts", texts))
        if name and name not in labels
    ]
    if unused := [name for name in layer.side_columns if name not in used | labels]:
        notices.append(left_out(unused, "not data"))
    layer.notices[:0] = notices
    return None if texts is None else _as_text(columns[texts]), used


def _as_text(values: Array) -> Array:
    decoded = np.strings.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values
    return decoded.astype(np.dtypes.StringDType())
