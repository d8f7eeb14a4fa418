"""What is written is read back, and what is damaged is refused."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import dirichlens as dl
from tests.files.writers import WRITERS, write

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=20)
shapes = st.tuples(st.integers(2, 15), st.integers(1, 6))
finite = {"allow_nan": False, "allow_infinity": False}
matrices = arrays.arrays(st.sampled_from([np.float32, np.float64]), shapes, elements=finite)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@pytest.mark.parametrize("suffix", WRITERS)
@seeded
@given(values=matrices)
def test_any_matrix_comes_back_exactly(folder, suffix, values):
    (found,) = dl.read(write(folder / f"a{suffix}", values))
    np.testing.assert_array_equal(found.values, values)


@settings(seeded, max_examples=250)
@given(
    values=arrays.arrays(np.float64, shapes, elements=finite),
    marks=st.sampled_from(
        [(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), ("|", ".")]
    ),
    index=st.booleans(),
    header=st.sampled_from(["none", "numbers", "names"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
    words=st.none() | st.lists(st.text("abé ,;\"'|=<", max_size=6).map(lambda text: f"w{text}w"), min_size=1),
)
def test_any_dialect_comes_back_exactly(folder, values, marks, index, header, newline, encoding, words):
    frame, (delimiter, decimal) = pd.DataFrame(values), marks
    # One bare column of decimal commas is also two columns of integers; and 1,234 is refused as doubtful.
    telling = any(len(repr(value)) > 8 for value in values.ravel().tolist())
    assume(decimal == "." or ((values.shape[1] > 1 or index) and telling))
    if header == "names":
        frame = frame.add_prefix("unit")
    if words:
        frame["word"] = labels = (words * len(frame))[: len(frame)]
    frame.to_csv(
        folder / "a.csv",
        sep=delimiter,
        decimal=decimal,
        index=index,
        header=header != "none",
        lineterminator=newline,
        encoding=encoding,
    )
    (found,) = dl.read(folder / "a.csv")
    np.testing.assert_array_equal(found.values, values)
    # Words that differ in nearly every row are texts.
    taken = found.texts if found.labels is None else found.labels
    assert taken is None if words is None else taken.tolist() == labels


@pytest.mark.parametrize(
    ("content", "values"),
    [(" 0\n0 0.5\n1 2.0\n", [[0.5], [2]]), ("a,b\n1.0,0.5\n2.0,7.0\n", [[1, 0.5], [2, 7]])],
)
def test_row_numbers_are_told_from_data_in_the_smallest_tables(folder, content, values):
    (folder / "a.csv").write_text(content)
    assert dl.read(folder / "a.csv")[0].values.tolist() == values


# HDF5's C library can hang or crash on a damaged file, which only the upload's parser process contains.
@pytest.mark.parametrize("suffix", [suffix for suffix in WRITERS if suffix != ".h5"])
def test_a_damaged_file_raises_nothing_but_input_error(folder, suffix):
    rng = np.random.default_rng(0)
    path = write(folder / f"b{suffix}", rng.normal(size=(6, 3)))
    whole, read = np.fromfile(path, np.uint8), 0
    for _ in range(40):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=3)] = rng.integers(256, size=3)
        damaged.tofile(path)
        with contextlib.suppress(dl.InputError):
            assert all(np.isfinite(found.values).all() for found in dl.read(path))
            read += 1
    assert read < 40
