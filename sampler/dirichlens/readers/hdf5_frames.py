"""The data frames that AnnData and pandas keep in HDF5, read without their libraries, which unpickle."""

import h5py
import numpy as np

from dirichlens.arrays import Array
from dirichlens.errors import InputError
from dirichlens.readers.columns import check_ignored
from dirichlens.readers.hdf5_values import Hdf5Items, attribute, is_sparse, stored_matrix, values_of
from dirichlens.readers.source import Entry, InputFile
from dirichlens.readers.stored_arrays import StoredArray, load_arrays
from dirichlens.readers.tables import table_entries

_TEXT = np.dtypes.StringDType()


def anndata_entries(source: InputFile, file: h5py.File, items: Hdf5Items) -> list[Entry]:
    """X, `layers` and `obsm` are the layers. `obs` gives their rows' ids, and may give labels."""
    parts = [key for key in items if key in ("X", "raw") or key.count("/") == 1]
    parts = [key for key in parts if not key.startswith(("X/", "raw/", "obs/", "var/"))]
    keys = [
        key
        for key in parts
        if (
            key == "X"
            or key.startswith(("layers/", "obsm/"))
            or source.array_name(key) in source.options.layers
        )
        and (isinstance(items[key], h5py.Dataset) or is_sparse(key, items))
    ]
    entries = load_arrays(source, [stored_matrix(source, key, items) for key in keys])
    if not source.options.layers:
        source.leave_out([key for key in parts if key not in keys], "not a matrix with a row for each cell")

    obs, var = (_anndata_frame(source, key, items) for key in ("obs", "var"))
    ids, genes = obs.pop(attribute(file["obs"], "_index"), None), var.get(attribute(file["var"], "_index"))
    check_ignored(source, list(obs))
    labels = source.options.labels or ""
    columns = {name: values for name, values in obs.items() if name not in source.options.ignore}
    if measured := [name for name, values in columns.items() if values.dtype.kind == "f" and name != labels]:
        source.leave_out([f"obs/{name}" for name in measured], "not data")
    for entry in entries:
        if ids is not None and entry.values.shape[:1] == ids.shape:
            entry.ids = ids.astype(_TEXT)
            entry.side_columns = {
                f"obs/{name}": values for name, values in columns.items() if name not in measured
            }
        if genes is not None and "obsm/" not in entry.name and entry.values.shape[1:] == genes.shape:
            entry.column_names = tuple(map(str, genes.tolist()))
    return entries


def _anndata_frame(source: InputFile, key: str, items: Hdf5Items) -> dict[str, Array]:
    columns = {}
    for path, item in items.items():
        if path.rpartition("/")[0] != key or path == f"{key}/__categories":
            continue
        name = path.rpartition("/")[2]
        values = (
            item
            if isinstance(item, h5py.Dataset)
            else items.get(f"{path}/codes", items.get(f"{path}/values"))
        )
        if values is None:
            source.leave_out([path], "neither numbers nor text")
            continue
        values = values_of(source, values)
        # Before version 0.8, the categories lay apart from their codes.
        categories = items.get(f"{path}/categories", items.get(f"{key}/__categories/{name}"))
        if categories is not None:
            # The code of a missing value is -1.
            values = np.append(values_of(source, categories).astype(_TEXT), "")[values]
        elif f"{path}/mask" in items:
            values = np.where(values_of(source, items[f"{path}/mask"]), "", values.astype(_TEXT))
        columns[name] = values
    return columns


def pandas_frame(source: InputFile, key: str, items: Hdf5Items) -> StoredArray | None:
    """A frame from `DataFrame.to_hdf`, which keeps the columns of each type as one block.

    None for a table whose columns are plain fields, which reads as any record array does.
    """
    group = items[key]
    refusal = InputError(
        f"{source.where(key)} is a pandas frame whose column names are pickled or have several levels. "
        "Save it with DataFrame.to_parquet."
    )
    if f"{key}/table" in items:
        if not any(name.startswith("values_block") for name in items[f"{key}/table"].dtype.names):
            return None
    elif f"{key}/axis0" in items and not _is_pickled(items[f"{key}/axis0"]):
        blocks = {
            f"{key}/block{number}_items": items[f"{key}/block{number}_values"]
            for number in range(int(group.attrs["nblocks"]))
        }
        rows = max((len(block) for block in blocks.values() if not _is_pickled(block)), default=0)
        shape = (rows, len(items[f"{key}/axis0"]))
        return StoredArray(key, shape, 8, False, lambda: _pandas_entries(source, key, items, blocks))

    def refuse() -> list[Entry]:
        raise refusal

    return StoredArray(key, (0, 0), 8, False, refuse)


def _pandas_entries(source: InputFile, key: str, items: Hdf5Items, blocks: Hdf5Items) -> list[Entry]:
    def names(path: str) -> list[str]:
        return [str(name) for name in values_of(source, items[path]).tolist()]

    order, found, unread = names(f"{key}/axis0"), dict[str, Array](), list[str]()
    check_ignored(source, order)
    for path, block in blocks.items():
        if _is_pickled(block) or "value_type" in block.attrs:
            unread += names(path)
            continue
        values = values_of(source, block)
        values = values.astype(bool) if block.id.get_type().get_class() == h5py.h5t.BITFIELD else values
        found |= dict(zip(names(path), values.T if block.attrs.get("transposed") else values, strict=True))
    if source.options.labels in unread:
        raise InputError(
            f"{source.where(key)}: pandas pickled the column {source.options.labels!r}, and loading a pickle "
            "can run code. Save the frame with DataFrame.to_parquet."
        )
    source.leave_out(
        unread, "dates, or text that pandas pickled. To keep text, save with DataFrame.to_parquet"
    )
    entries = table_entries(source, key, {name: found[name] for name in order if name in found})
    index = items.get(f"{key}/axis1")
    if index is not None and attribute(index, "kind") in ("integer", "string") and entries[0].ids is None:
        entries[0].ids = values_of(source, index).astype(_TEXT)
    return entries


def _is_pickled(dataset: h5py.Dataset) -> bool:
    return attribute(dataset, "PSEUDOATOM") == "object"
