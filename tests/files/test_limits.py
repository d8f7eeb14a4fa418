"""Limits hold, and headers are enough to apply them."""

import gzip
import io
import struct
import tracemalloc

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from numpy.lib import format as npy

import dirichlens as dl
from tests.files.writers import WRITERS, write, write_zip

X = np.random.default_rng(0).normal(size=(40, 10))


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_limit_in_each_format(tmp_path, suffix):
    path = write(tmp_path / f"a{suffix}", X)
    assert (
        dl.read(path, limits=dl.ReadLimits(max_rows=40, max_columns=10, max_arrays=1))[0].values.shape
        == X.shape
    )
    for limit, value in {"max_rows": 39, "max_columns": 9, "max_unpacked_bytes": X.nbytes - 1}.items():
        with pytest.raises(dl.InputError, match=rf"over the limit of .*\({limit}\)"):
            dl.read(path, limits=dl.ReadLimits(**{limit: value}))


def test_arrays_are_counted_across_files_but_not_when_passed_over(tmp_path):
    limits = dl.ReadLimits(max_arrays=2)
    np.savez(tmp_path / "a.npz", a=X, b=X, c=X)
    several = [write(tmp_path / f"{name}.npy", X) for name in "abc"]
    for path in (
        tmp_path / "a.npz",
        several,
        write_zip(tmp_path / "a.zip", {f"{n}.csv": "1" for n in "abc"}),
    ):
        with pytest.raises(dl.InputError, match="3 arrays, over the limit of 2"):
            dl.read(path, limits=limits)
    assert len(dl.read(tmp_path / "a.npz", limits=limits, layers=["a", "c"])) == 2


def test_small_files_that_declare_huge_arrays_allocate_nothing(tmp_path):
    shape, header = (1_000_000, 100_000), io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    (tmp_path / "a.npy").write_bytes(header.getvalue())
    write_zip(tmp_path / "a.npz", {"a.npy": header.getvalue()})
    torch.save(torch.zeros(1, 1).expand(shape), tmp_path / "a.pt")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", shape, "f8", chunks=(10, 10))
    write_zip(
        tmp_path / "a.zip", {"a.csv": "never unpacked, so never found wanting", "b.npy": header.getvalue()}
    )
    for name in ("a.npy", "a.npz", "a.pt", "a.h5", "a.zip"):
        with pytest.raises(dl.InputError, match=r"unpacks to at least [\d.]+ GiB, over the limit of 8.0 GiB"):
            dl.read(tmp_path / name)


def test_a_parquet_list_column_is_measured_from_the_footer(tmp_path, monkeypatch):
    pq.write_table(pa.table({"v": list(X)}), tmp_path / "a.parquet")
    monkeypatch.delattr(pq.ParquetFile, "read")
    with pytest.raises(dl.InputError, match="10 columns, over the limit of 9"):
        dl.read(tmp_path / "a.parquet", limits=dl.ReadLimits(max_columns=9))


@pytest.mark.parametrize("name", ["a.zip", "a.npz", "a.csv.gz"])
def test_what_unpacks_past_the_limit_is_refused_without_being_held(tmp_path, name):
    zeros, path = bytes(40 * 2**20), tmp_path / name
    path.write_bytes(gzip.compress(zeros, 1)) if name.endswith(".gz") else write_zip(path, {"a.npy": zeros})
    limits, read = dl.ReadLimits(max_unpacked_bytes=2**20), dl.read
    tracemalloc.start()
    try:
        with pytest.raises(dl.InputError, match="max_unpacked_bytes"):
            read(path, limits=limits)
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()


def test_a_zip_that_understates_its_size_gets_no_more(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"a.csv": "1.5,2\n" * 100_000})
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 60)
    path.write_bytes(data)
    with pytest.raises(dl.InputError, match="damaged"):
        dl.read(path, limits=dl.ReadLimits(max_unpacked_bytes=1000))


def test_a_zip_in_a_zip_is_refused(tmp_path):
    inner = write_zip(tmp_path / "inner.zip", {"a.npy": X}).read_bytes()
    with pytest.raises(dl.InputError, match="zip in a zip"):
        dl.read(write_zip(tmp_path / "a.zip", {"inner.zip": inner}))
