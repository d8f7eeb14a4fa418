"""What each input says of its documents, and which documents all inputs have."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.origins import Origins
from dirichlens.preparation.checks import as_labels
from dirichlens.row_order import out_of_order
from dirichlens.steps import Input
from dirichlens.topics.views import View, count_view, text_view


@dataclass(frozen=True, eq=False)
class Source:
    """Every array has an entry for each document."""

    name: str
    view: View | None
    """None for tokens, whose components are not known yet."""
    documents: Origins
    rows: Array
    """Where it starts in the input."""
    labels: Array | None

    @classmethod
    def of(cls, given: Input) -> Self:
        refuse_units(given.name, given.view)
        origins, view = given.origins, None
        if origins is not None and origins.position is not None:
            rows = np.unique(origins.examples, return_index=True)[1]
        elif _are_texts(values := given.values):
            view, origins = text_view(given.name, values), Origins.checked(len(values), texts=values)
            if blank := [at for at, text in enumerate(values) if not text.strip()]:
                raise InputError(f"Found empty documents in {given.name}, the first at row {blank[0]}.")
        else:
            view = count_view(given.name, values, given.column_names)
        rows = rows if view is None else np.arange(view.counts.shape[0])
        origins = origins or Origins(rows)
        labels = None if given.labels is None else as_labels(given.labels, len(origins))
        if labels is not None:
            # Labels that differ between a document's tokens are not the document's.
            labels = labels[rows] if np.array_equal(labels[rows][origins.examples], labels) else None
        first = origins.take(rows)
        return cls(given.name, view, Origins(first.source_rows, first.ids, first.texts), rows, labels)


def _are_texts(values: Any) -> bool:
    if isinstance(values, str | bytes) or not (hasattr(values, "shape") or isinstance(values, Sequence)):
        raise InputError(f"A view is a matrix of counts or a list of texts, not a {type(values).__name__}.")
    flat = len(values.shape) == 1 if hasattr(values, "shape") else True
    return flat and all(isinstance(each, str) for each in values) and len(values) > 0


def refuse_units(name: str, view: str) -> None:
    if view != "examples":
        raise InputError(f"The rows of {name} are units. A topic model needs documents, or their tokens.")


def refuse_unequal(documents: Sequence[tuple[str, int]]) -> None:
    if len({count for _, count in documents}) > 1:
        listed = ", ".join(f"{name} has {count:,}" for name, count in documents)
        raise InputError(f"The views have different numbers of documents: {listed}.")


def common_documents(sources: Sequence[Source]) -> list[Array]:
    """Where each source has the documents that all have: by id if all have ids, and else by source row."""
    refuse_unequal([(each.name, len(each.rows)) for each in sources if each.view is not None])
    keys: list[Any] = [each.documents.ids for each in sources]
    if by_position := any(ids is None or len(set(ids)) < len(ids) for ids in keys):
        keys = [each.documents.source_rows for each in sources]
    if all(np.array_equal(each, keys[0]) for each in keys):
        places = [np.arange(len(keys[0]))] * len(keys)
    else:
        common = keys[0][np.isin(keys[0], reduce(np.intersect1d, keys))]
        # Only a sample of tokens can have missed a document by chance.
        whole = [len(each.rows) for each in sources if each.view is not None]
        if (len(common) < min(map(len, keys)) if whole else 2 * len(common) < min(map(len, keys))) or any(
            len(set(each)) < len(each) for each in keys
        ):
            listed = ", ".join(f"{each.name} has {len(each.rows):,}" for each in sources)
            raise InputError(
                f"The views are of different documents: {listed}, and {len(common):,} are in all."
            )
        orders = [np.argsort(each) for each in keys]
        places = [
            order[np.searchsorted(each[order], common)] for each, order in zip(keys, orders, strict=True)
        ]
    _refuse_other_texts(sources, places)
    labels = [None if it.labels is None else it.labels[at] for it, at in zip(sources, places, strict=True)]
    if by_position and (pair := out_of_order(labels)):
        raise InputError(
            f"The labels of {sources[pair[0]].name} and {sources[pair[1]].name} show that their documents "
            "are in different orders. Put them in one order, or give every view ids to match them by."
        )
    if len(places[0]) < 2:
        raise InputError("A topic model needs at least 2 documents.")
    return places


def _refuse_other_texts(sources: Sequence[Source], places: Sequence[Array]) -> None:
    """Views that are themselves texts may differ, as a text and its translation do."""
    texts = [
        (each.name, each.documents.texts[at])
        for each, at in zip(sources, places, strict=True)
        if each.documents.texts is not None and each.view is None
    ]
    for name, own in texts[1:]:
        if not np.array_equal(own, texts[0][1]):
            raise InputError(f"{texts[0][0]} and {name} are the tokens of different texts.")
