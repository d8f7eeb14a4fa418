"""HDF5: opening a file, and finding its arrays."""

from collections.abc import Iterator
from functools import partial

import h5py
from natsort import natsorted

from dirichlens.errors import InputError
from dirichlens.readers import sparse
from dirichlens.readers.anndata_files import anndata_entries
from dirichlens.readers.hdf5_values import attribute, dataset_entries, is_sparse, stored_matrix
from dirichlens.readers.pandas_frames import pandas_frame
from dirichlens.readers.source import Entry, InputFile
from dirichlens.readers.stored_arrays import StoredArray, load_arrays

_BEING_WRITTEN = (
    "is open for writing in another program, so some of its rows may not be written yet. Close it there or, "
    "if that program ended without closing it, run `h5clear -s` on it."
)


def read_hdf5(source: InputFile) -> list[Entry]:
    try:
        with _open(source) as file:
            changed, items = source.path.stat().st_mtime_ns, dict(_items(source, file, "", {file.id}))
            if "obs/_index" in items or attribute(file, "encoding-type") == "anndata":
                entries = anndata_entries(source, file, items)
            else:
                entries = load_arrays(source, _arrays(source, items))
            if file.mode == "r" and source.path.stat().st_mtime_ns != changed:
                raise InputError(f"{source.name} {_BEING_WRITTEN}")
            return entries
    except InputError:
        raise
    except (OSError, RuntimeError, KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        if isinstance(error, BlockingIOError) or "already open for write" in str(error):
            raise InputError(f"{source.name} {_BEING_WRITTEN}") from error
        raise source.damaged(error) from error


def _open(source: InputFile) -> h5py.File:
    """The lock is only tried, to find a writer. To hold it would make the next writer fail."""
    try:
        h5py.File(source.path, "r").close()
    except BlockingIOError:
        raise
    except OSError:
        pass  # Network file systems refuse locks, and any other fault comes again below.
    try:
        return h5py.File(source.path, "r", locking=False)
    except OSError as error:
        if "locking" not in str(error):
            raise
        return h5py.File(source.path, "r")  # This process has it open, with a lock.


def _items(
    source: InputFile, group: h5py.Group, prefix: str, seen: set[object]
) -> Iterator[tuple[str, h5py.Dataset | h5py.Group]]:
    """Every group and data set. Nothing that lies in another file is let through."""
    # Unless the file tracks the order of creation, HDF5 lists names alphabetically.
    tracked = group["."].id.get_create_plist().get_link_creation_order()
    for name in list(group) if tracked else natsorted(group):
        link, key = group.get(name, getlink=True), prefix + name
        if isinstance(link, h5py.SoftLink):
            source.leave_out([key], "a link")
            continue
        item = None if isinstance(link, h5py.ExternalLink) else group[name]
        if item is None or (isinstance(item, h5py.Dataset) and (item.is_virtual or item.external)):
            raise InputError(
                f"{source.where(key)} refers to another file. Save the values in the file itself."
            )
        if isinstance(item, h5py.Group) and item.id not in seen:
            seen.add(item.id)
            yield key, item
            yield from _items(source, item, f"{key}/", seen)
        elif isinstance(item, h5py.Dataset) and item.shape is None:
            source.leave_out([key], "it is empty")
        elif isinstance(item, h5py.Dataset):
            yield key, item


def _arrays(source: InputFile, items: dict[str, h5py.Dataset | h5py.Group]) -> Iterator[StoredArray]:
    """A data frame or a sparse matrix is one array, made of its group's data sets."""
    taken: tuple[str, ...] = ()
    for key, item in items.items():
        if key.startswith(taken):
            continue
        if isinstance(item, h5py.Dataset):
            load = partial(dataset_entries, source, key, item)
            yield StoredArray(key, item.shape, item.dtype.itemsize, item.dtype.kind == "f", load)
        elif attribute(item, "CLASS") == "TINDEX":
            taken += (f"{key}/",)  # what PyTables searches a table by
        elif attribute(item, "pandas_type").startswith(("frame", "series")):
            taken += (f"{key}/",)
            yield pandas_frame(source, key, items)
        elif any(name.startswith(f"{source.array_name(key)}/") for name in source.options.layers):
            continue
        elif is_sparse(key, items):
            taken += tuple(f"{key}/{part}" for part in (*sparse.PARTS, "shape"))
            yield stored_matrix(source, key, items)
