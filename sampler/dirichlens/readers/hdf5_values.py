"""The values of HDF5's data sets and attributes."""

import importlib
import math
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers import sparse
from dirichlens.readers.source import Entry, InputFile
from dirichlens.readers.stored_arrays import StoredArray
from dirichlens.readers.tables import array_entries

# Groups and data sets by their paths. Unlike a lookup in a group, one here never leads to another file.
Hdf5Items = Mapping[str, Any]


def attribute(item: h5py.HLObject, name: str) -> str:
    value = item.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def values_of(source: InputFile, dataset: h5py.Dataset) -> Array:
    where = source.where(dataset.name.lstrip("/"))
    source.budget.check_bytes(where, dataset.size * dataset.dtype.itemsize)
    _check_filters(where, dataset)
    if h5py.check_string_dtype(dataset.dtype):
        return np.array(dataset.asstr("utf-8", "replace")[()], np.dtypes.StringDType())
    if h5py.check_vlen_dtype(dataset.dtype):
        raise InputError(f"{where} has rows of varying length. Pool or pad them to one length.")
    kind = dataset.id.get_type()
    members = (
        map(kind.get_member_type, range(kind.get_nmembers()))
        if kind.get_class() == h5py.h5t.COMPOUND
        else [kind]
    )
    if (
        any(map(_holds_bits, members))
        and not dataset.dtype.hasobject
        and kind.get_size() == dataset.dtype.itemsize
    ):
        # h5py cannot convert PyTables' truth values, so the bytes are read as they lie.
        values = np.empty(dataset.shape, dataset.dtype)
        dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values, kind)
        return values
    return np.asarray(dataset[()])


def _holds_bits(kind: h5py.h5t.TypeID) -> bool:
    item = kind.get_super() if kind.get_class() == h5py.h5t.ARRAY else kind
    return bool(item.get_class() == h5py.h5t.BITFIELD)


def dataset_entries(source: InputFile, key: str, dataset: h5py.Dataset) -> list[Entry]:
    entries = array_entries(source, key, values_of(source, dataset))
    if dataset.dtype.kind in "iuf" and dataset.ndim > 1 and dataset.size:
        # HDF5 stores nothing for a data set, or a chunk of one, that was never written.
        if dataset.chunks:
            chunks = math.prod(
                -(-size // step) for size, step in zip(dataset.shape, dataset.chunks, strict=True)
            )
            entries[0].has_holes = dataset.id.get_num_chunks() < chunks
        else:
            entries[0].has_holes = not dataset.id.get_storage_size()
        entries[0].filler = float(dataset.fillvalue)
    return entries


def is_sparse(key: str, items: Hdf5Items) -> bool:
    has_shape = "shape" in items[key].attrs or f"{key}/shape" in items
    return has_shape and all(f"{key}/{part}" in items for part in sparse.PARTS)


def stored_matrix(source: InputFile, key: str, items: Hdf5Items) -> StoredArray:
    """A data set, or a group with the parts of a sparse matrix."""
    item = items[key]
    if isinstance(item, h5py.Dataset):
        return StoredArray(
            key, item.shape, item.dtype.itemsize, False, lambda: dataset_entries(source, key, item)
        )
    size = item.attrs["shape"] if "shape" in item.attrs else values_of(source, items[f"{key}/shape"])
    shape, encoding = tuple(abs(int(length)) for length in size), attribute(item, "encoding-type")

    def load() -> list[Entry]:
        parts = {name: values_of(source, items[f"{key}/{name}"]) for name in sparse.PARTS}
        by_rows = encoding != "csc_matrix" and len(parts["indptr"]) == shape[0] + 1
        return [sparse.compressed_entry(source, key, shape, parts, by_rows)]

    return StoredArray(key, shape, items[f"{key}/data"].dtype.itemsize, False, load)


def _check_filters(where: str, dataset: h5py.Dataset) -> None:
    """HDF5 reports a compression that it lacks as if the file could not be read."""
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if h5py.h5z.filter_avail(code):
            continue
        method = name.decode(errors="replace").partition(";")[0] or f"filter {code}"
        cause = f"{where} is compressed with {method}"
        try:
            importlib.import_module("hdf5plugin")  # which registers its filters
        except ImportError:
            raise InputError(
                f"{cause}, which needs a plugin. Run `pip install hdf5plugin` where Dirichlens runs, or save "
                'it again with compression="gzip".'
            ) from None
        if not h5py.h5z.filter_avail(code):
            raise InputError(f'{cause}, which cannot be read here. Save it again with compression="gzip".')
