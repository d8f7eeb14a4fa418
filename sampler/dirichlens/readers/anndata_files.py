"""AnnData's .h5ad files."""

import h5py
import numpy as np

from dirichlens.arrays import Array
from dirichlens.readers.columns import as_text, check_ignored
from dirichlens.readers.hdf5_values import Hdf5Items, attribute, is_sparse, stored_matrix, values_of
from dirichlens.readers.source import MADE_INDEX, Entry, InputFile
from dirichlens.readers.stored_arrays import load_arrays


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
    columns = {f"obs/{name}": values for name, values in obs.items() if name not in source.options.ignore}
    for entry in entries:
        if ids is not None and entry.values.shape[:1] == ids.shape:
            entry.side_columns, entry.index = {MADE_INDEX: as_text(ids)} | columns, MADE_INDEX
        if genes is not None and "obsm/" not in entry.name and entry.values.shape[1:] == genes.shape:
            entry.column_names = tuple(map(str, genes.tolist()))
    return entries


def _anndata_frame(source: InputFile, key: str, items: Hdf5Items) -> dict[str, Array]:
    columns = {}
    for path in items:
        if path.rpartition("/")[0] != key or path == f"{key}/__categories":
            continue
        if (values := _column(source, path, items)) is None:
            source.leave_out([path], "neither numbers nor text")
        else:
            columns[path.rpartition("/")[2]] = values
    return columns


def _column(source: InputFile, path: str, items: Hdf5Items) -> Array | None:
    item = items.get(path)
    if not isinstance(item, h5py.Dataset):
        item = items.get(f"{path}/codes", items.get(f"{path}/values"))
    if item is None:
        return None
    values = values_of(source, item)
    # Before version 0.8, the categories lay apart from their codes.
    for place in (f"{path}/categories", "/__categories/".join(path.rsplit("/", 1))):
        if place in items and (categories := _column(source, place, items)) is not None:
            return np.asarray(
                np.append(as_text(categories), "")[values]
            )  # The code of a missing value is -1.
    if f"{path}/mask" in items:
        return np.where(values_of(source, items[f"{path}/mask"]), "", as_text(values))
    return values
