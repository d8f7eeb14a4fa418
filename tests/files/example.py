"""The one matrix that the tests of real files save, with its labels and words."""

from pathlib import Path

import numpy as np

SAVED = Path(__file__).with_name("saved")
X = np.random.default_rng(0).normal(size=(30, 4)).round(4)
SPARSE = np.where(X > 0.3, X, 0)
ANIMALS = ["cat", "dog", "owl"] * 10
WORDS = [f"word{n}" for n in range(30)]


def only(path, expected=X, atol=0, **options):
    """Read a file that holds one layer, with these values."""
    import dirichlens as dl

    (found,) = dl.read(path, **options)
    assert found.values.shape == np.shape(expected)
    np.testing.assert_allclose(found.values, expected, rtol=0, atol=atol)
    return found


def said(found):
    return " ".join(found.notices)
