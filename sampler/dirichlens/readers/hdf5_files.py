"""HDF5."""

from collections.abc import Iterator

import h5py
import numpy as np
from natsort import natsorted

from dirichlens.errors import InputError
from dirichlens.readers.columns import array_entry
from dirichlens.readers.source import Entry, InputFile


def read_hdf5(source: InputFile) -> list[Entry]:
    try:
        with h5py.File(source.path, "r", locking=False) as file:
            wanted = [
                (key, dataset)
                for key, dataset in _datasets(source, file, "", {file.id})
                if source.admit(key, dataset.shape, dataset.dtype.itemsize)
            ]
            return [_load(source, key, dataset) for key, dataset in wanted]
    except InputError:
        raise
    except (OSError, RuntimeError, KeyError, TypeError, ValueError) as error:
        raise source.damaged(error) from error


def _datasets(
    source: InputFile, group: h5py.Group, prefix: str, seen: set[object]
) -> Iterator[tuple[str, h5py.Dataset]]:
    # Unless the file tracks the order of creation, HDF5 lists names alphabetically.
    tracked = group["."].id.get_create_plist().get_link_creation_order()
    for name in list(group) if tracked else natsorted(group):
        link, key = group.get(name, getlink=True), prefix + name
        if isinstance(link, h5py.SoftLink):
            continue
        item = None if isinstance(link, h5py.ExternalLink) else group[name]
        if item is None or (isinstance(item, h5py.Dataset) and (item.is_virtual or item.external)):
            raise InputError(
                f"{source.where(key)} refers to another file. Save the values in the file itself."
            )
        if isinstance(item, h5py.Group) and item.id not in seen:
            seen.add(item.id)
            yield from _datasets(source, item, f"{key}/", seen)
        elif isinstance(item, h5py.Dataset) and item.shape is not None:
            yield key, item


def _load(source: InputFile, key: str, dataset: h5py.Dataset) -> Entry:
    if h5py.check_string_dtype(dataset.dtype):
        return source.entry(key, np.array(dataset.asstr(errors="replace")[()], np.dtypes.StringDType()))
    if h5py.check_vlen_dtype(dataset.dtype):
        raise InputError(f"{source.where(key)} has rows of varying length. Pool or pad them to one length.")
    return array_entry(source, key, np.asarray(dataset[()]))
