"""Arrays, tensors, data frames and paths become the files of an upload, and downloaded files a layer."""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from dirichlens.arrays import Array
from dirichlens.client.connection import Json
from dirichlens.column_names import names_of
from dirichlens.errors import InputError
from dirichlens.origins import Origins
from dirichlens.readers.options import ReadOptions
from dirichlens.readers.reading import StrPath, find_files
from dirichlens.readers.representation import Representation, origins_of
from dirichlens.token_array import token_origins

Files = list[tuple[str, str, Path]]

_MOST_FILES = 200


def pack_upload(
    folder: Path,
    data: Any,
    labels: Any,
    attributes: Any,
    labels_file: StrPath | None,
    options: Mapping[str, Any],
) -> tuple[Files, Json]:
    """The form's files and its fields for reading them. What is in memory is first written to `folder`."""
    # `dirichlens_torch.extract` returns the batches' labels with the layers.
    carried = getattr(data, "labels", None) if isinstance(data, Mapping | Representation) else None
    if labels is None and labels_file is None and getattr(carried, "ndim", 0) == 1:
        labels = carried
    named = {"labels": labels} if isinstance(labels, str) else {}
    if attributes is None or isinstance(attributes, str | list | tuple):
        options, attributes = {"attributes": attributes or (), **options}, None
    reading = ReadOptions.checked(**options, **named)
    fields = reading.model_dump(mode="json", exclude_defaults=True)
    if isinstance(data, Representation) and data.column_names and not reading.swapped:
        fields["column_names"] = json.dumps(names_of(data))

    files = [("file", name, path) for name, path in _data_files(folder, data).items()]
    origins = _origins(data)
    if columns := {} if attributes is None else dict(attributes):
        origins = (origins or Origins(np.arange(np.size(next(iter(columns.values())))))).with_attributes(
            columns
        )
    if origins:
        import pandas as pd

        from dirichlens.exports.files import to_parquet

        (path := folder / "rows.parquet").write_bytes(to_parquet(pd.DataFrame(origins.columns())))
        files.append(("rows_file", path.name, path))
    if labels is not None and not named:
        if labels_file is not None:
            raise InputError("Give the labels either as values or as labels_file, not both.")
        np.save(labels_file := folder / "labels.npy", _as_array(labels, "labels"), allow_pickle=False)
    if labels_file is not None:
        files.append(("labels_file", *next(iter(find_files(labels_file).items()))))
    return files, fields


def _origins(data: Any) -> Origins | None:
    if isinstance(data, Representation):
        return origins_of(data)
    found = [token_origins(each) for each in (data.values() if isinstance(data, Mapping) else [data])]
    known = [each for each in found if each is not None]
    if any(not np.array_equal(each.source_rows, known[0].source_rows) for each in known):
        raise InputError("These layers have different tokens as their rows. Upload them one by one.")
    position = getattr(data, "position", None) if isinstance(data, Mapping) else None
    if known or position is None:
        return known[0] if known else None
    return Origins.checked(
        len(position), getattr(data, "attributes", None), source_rows=data.example, position=position
    )


def unpack_layer(about: Json, values: bytes, rows: bytes) -> Representation:
    """From a representation's description and its two exports."""
    import pandas as pd

    table = pd.read_parquet(io.BytesIO(rows))
    known = {name: found for name, found in vars(Origins.from_table(table)).items() if found is not None}
    known["labels"] = _as_array(table["label"], "labels") if "label" in table else None
    known["column_names"] = tuple(about["details"].get("column_names", ())) or None
    matrix = np.load(io.BytesIO(values), allow_pickle=False)
    return Representation(about["name"], matrix, notices=tuple(about["notices"]), view=about["view"], **known)


def _data_files(folder: Path, data: Any) -> dict[str, Path]:
    data = {data.name: data.values} if isinstance(data, Representation) else data
    items = data if isinstance(data, list | tuple) else [data]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return _zipped(folder, files) if len(files := find_files(items)) > _MOST_FILES else files
    if hasattr(data, "to_parquet"):
        data.rename(columns=str).to_parquet(path := folder / "table.parquet")
    elif isinstance(data, Mapping):
        # Not np.savez, which cannot take the name "file".
        with zipfile.ZipFile(path := folder / "arrays.npz", "w") as archive:
            for name, values in data.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    npy.write_array(member, _as_array(values, repr(name)), allow_pickle=False)
    else:
        np.savez(path := folder / "array.npz", _as_array(data, "the array"), allow_pickle=False)
    return {path.name: path}


def _zipped(folder: Path, files: Mapping[str, Path]) -> dict[str, Path]:
    """A form takes only so many files, and a process may only have so many open."""
    with zipfile.ZipFile(path := folder / "files.zip", "w", strict_timestamps=False) as archive:
        for name, file in files.items():
            archive.write(file, name)
    return {path.name: path}


def _as_array(values: Any, name: str) -> Array:
    if hasattr(values, "detach"):
        from dirichlens.readers.torch_files import to_array

        return to_array(values)
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Cannot make one array of {name}: {error}") from error
    return np.array(array.tolist(), str) if array.dtype.kind in "OT" else array
