"""Representations: a matrix each, with optional labels and images for its rows."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens_store import blobs, rows
from dirichlens_store.store import Store
from dirichlens_store.tables import Representation


@dataclass(frozen=True)
class Stored:
    """Arrays that are in storage, as .npy files, and that a row is still to name."""

    rows: int
    columns: int
    values_key: str
    labels_key: str | None = None
    images_key: str | None = None


def save_array(store: Store, array: Array) -> str:
    # Through a file, so that a large matrix is not held twice.
    with tempfile.SpooledTemporaryFile(2**24, dir=str(store.settings.data_dir)) as file:
        np.save(file, array.astype(str) if array.dtype == object else array, allow_pickle=False)
        return store.blobs.put_file(file)


def load_array(store: Store, key: str) -> Array:
    """A read-only memory map."""
    return np.asarray(np.load(store.blobs.path(key), mmap_mode="r", allow_pickle=False))


def save(store: Store, values: Array, *, labels: Array | None = None, images: Array | None = None) -> Stored:
    for name, array in (("labels", labels), ("images", images)):
        if array is not None and len(array) != len(values):
            raise InputError(f"There are {len(array):,} {name} for {len(values):,} rows.")
    count, columns = values.shape
    return Stored(
        count,
        columns,
        save_array(store, values),
        None if labels is None else save_array(store, np.asarray(labels)),
        None if images is None else save_array(store, images),
    )


def add(
    session: Session,
    experiment_id: str,
    name: str,
    stored: Stored,
    *,
    view: str = "examples",
    condition: str = "",
    position: float = 0,
    layer: str | None = None,
    copy: int = 0,
    notices: Sequence[str] = (),
    details: Mapping[str, Any] | None = None,
) -> Representation:
    for key in filter(None, (stored.values_key, stored.labels_key, stored.images_key)):
        blobs.unpin(session, key)
    representation = Representation(
        experiment_id=experiment_id,
        name=name,
        view=view,
        condition=condition,
        position=position,
        layer=layer,
        copy=copy,
        notices=list(notices),
        details=dict(details or {}),
        **vars(stored),
    )
    session.add(representation)
    session.flush()
    return representation


def get(session: Session, id: str) -> Representation:
    return rows.one(session, Representation, id)


def values(store: Store, representation: Representation) -> Array:
    return load_array(store, representation.values_key)


def labels(store: Store, representation: Representation) -> Array | None:
    return None if representation.labels_key is None else load_array(store, representation.labels_key)


def images(store: Store, representation: Representation) -> Array | None:
    return None if representation.images_key is None else load_array(store, representation.images_key)
