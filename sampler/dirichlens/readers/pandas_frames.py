"""The frames and series of `DataFrame.to_hdf`, read without pandas and PyTables, which run their pickles."""

from dataclasses import replace
from typing import Any

import h5py
import numpy as np

from dirichlens.arrays import Array
from dirichlens.readers.columns import as_text
from dirichlens.readers.hdf5_values import Hdf5Items, attribute, values_of
from dirichlens.readers.plain_pickles import plain_values
from dirichlens.readers.source import Budget, Entry, InputFile
from dirichlens.readers.stored_arrays import StoredArray

_Columns = dict[str, Array]


def pandas_frame(source: InputFile, key: str, items: Hdf5Items) -> StoredArray:
    kind, table = attribute(items[key], "pandas_type"), items.get(f"{key}/table")
    if table is not None:
        shape = len(table), table.dtype.itemsize // 8
    else:
        blocks = [
            item for path, item in items.items() if path.startswith(f"{key}/") and path.endswith("values")
        ]
        shape = max(map(len, blocks)), sum(block.shape[-1] for block in blocks if block.ndim == 2)

    def load() -> list[Entry]:
        from dirichlens.readers.arrow_tables import arrow_entries, table_of

        index, columns = (_fixed if table is None else _table)(source, key, items)
        if kind.startswith("series") and not source.of_labels:
            (values,) = columns.values()
            return [
                source.entry(
                    key, np.array(["" if x != x else x for x in values]) if values.dtype == "O" else values
                )
            ]
        # The frame as a whole has been admitted.
        options = source.options.model_copy(update={"layers": ()})
        inner = replace(source, options=options, budget=Budget(source.budget.limits))
        return arrow_entries(inner, table_of(index | columns), key=key, index=list(index))

    return StoredArray(key, shape[:1] if kind.startswith("series") else shape, 8, False, load)


def _fixed(source: InputFile, key: str, items: Hdf5Items) -> tuple[_Columns, _Columns]:
    """The index and the columns of the fixed format, which keeps the columns of each type as one block."""

    def read(path: str) -> Array:
        dataset = items[f"{key}/{path}"]
        if attribute(dataset, "PSEUDOATOM") == "object":
            return np.asarray(plain_values(dataset[0].tobytes()), object)
        values = values_of(source, dataset)
        is_bool = dataset.id.get_type().get_class() == h5py.h5t.BITFIELD
        kind = "bool" if is_bool else attribute(dataset, "value_type") or attribute(dataset, "kind")
        return _typed(values[:0] if "shape" in dataset.attrs else values, kind)

    def axis(name: str) -> _Columns:
        if attribute(items[key], f"{name}_variety") != "multi":
            return {_name(items[f"{key}/{name}"], "index"): read(name)}
        return {
            _name(items[f"{key}/{name}_level{n}"], f"level_{n}"): read(f"{name}_level{n}")[
                read(f"{name}_label{n}")
            ]
            for n in range(int(items[key].attrs[f"{name}_nlevels"]))
        }

    def names(name: str) -> list[str]:
        return ["/".join(map(str, parts)) for parts in zip(*axis(name).values(), strict=True)]

    if f"{key}/values" in items:
        return axis("index"), {_name(items[key], "values"): read("values")}
    found: _Columns = {}
    for n in range(int(items[key].attrs["nblocks"])):
        own = names(f"block{n}_items")
        found |= dict(zip(own, read(f"block{n}_values").reshape(-1, len(own)).T, strict=True))
    return axis("axis1"), {name: found[name] for name in names("axis0")}


def _table(source: InputFile, key: str, items: Hdf5Items) -> tuple[_Columns, _Columns]:
    """The same of the table format, whose attributes say what each field holds."""
    group, table = items[key], items[f"{key}/table"]
    records, found = values_of(source, table), _Columns()
    for field in _pickled(group, "values_cols"):
        own, values = list(map(_spelled, _pickled(table, f"{field}_kind"))), records[field]
        if attribute(table, f"{field}_meta") == "category":
            kinds = _table(source, f"{key}/meta/{field}/meta", items)[1]["values"]
            values = np.append(as_text(kinds), "")[values]  # The code of a missing value is -1.
        elif values.dtype.kind == "S":
            missing = attribute(table, f"{field}_nan_rep") or attribute(group, "nan_rep")
            values = np.where(values == missing.encode(), b"", values)
        values = _typed(values, attribute(table, f"{field}_dtype"))
        found |= dict(zip(own, values.reshape(len(records), len(own)).T, strict=True))
    order = list(map(_spelled, _pickled(group, "non_index_axes")[0][1]))
    if "multi" in attribute(group, "table_type"):
        index = {name: found[name] for name in map(_spelled, _pickled(group, "levels"))}
    else:
        name = _pickled(group, "info").get("index", {}).get("index_name") or "index"
        index = {str(name): _typed(records["index"], attribute(table, "index_kind"))}
    levels = index.keys() if "multi" in attribute(group, "table_type") else ()
    return index, {name: found[name] for name in order if name not in levels}


def _typed(values: Array, kind: str) -> Array:
    """pandas stores dates, durations and truth values as integers."""
    if kind.startswith(("datetime64", "timedelta64")):
        return values.astype(f"{kind.partition(',')[0].removesuffix(']')}]" if "[" in kind else f"{kind}[ns]")
    return values.astype(bool) if kind == "bool" else as_text(values) if values.dtype.kind == "S" else values


def _name(item: h5py.HLObject, otherwise: str) -> str:
    """PyTables pickles the name None."""
    return otherwise if (name := attribute(item, "name")) in ("", "N.") else name


def _spelled(name: Any) -> str:
    return "/".join(map(str, name)) if isinstance(name, list) else str(name)


def _pickled(item: h5py.HLObject, name: str) -> Any:
    return plain_values(bytes(item.attrs[name]))
