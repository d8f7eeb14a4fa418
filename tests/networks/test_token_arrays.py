"""The arrays that `extract` returns for tokens keep each row's example, or say that they cannot."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from torch import nn

import dirichlens as dl
from dirichlens.readers.representation import as_input
from dirichlens_torch import extract

EXAMPLES, TOKENS = 30, 6
EXAMPLE = np.repeat(np.arange(EXAMPLES), TOKENS)
ORDER = np.random.default_rng(0).permutation(len(EXAMPLE))
SHORT = {"chains": 1, "sweeps": 20, "points": 100, "folds": 2, "progress": False}


def recorded(seed=0):
    """Examples are noise, and each one's tokens lie close together."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(EXAMPLES, 1, 4)) + 0.3 * rng.normal(size=(EXAMPLES, TOKENS, 4))
    return extract(nn.Identity(), inputs.astype(np.float32), pool="tokens")[""]


@pytest.fixture
def X():
    return recorded()


def groups(values):
    origins = as_input(values, None).origins
    return None if origins is None else origins.groups


def test_every_analysis_keeps_an_examples_tokens_in_one_fold(X):
    plain, labels = np.asarray(X), EXAMPLE % 2
    known = dl.Representation("the array", plain, source_rows=EXAMPLE, position=np.arange(len(X)) % TOKENS)
    found = dl.fit(X, **SHORT)
    assert found.held_out_entropy.mean == dl.fit(plain, groups=EXAMPLE, **SHORT).held_out_entropy.mean
    assert_array_equal(found.tables()["assignments"]["source_row"], EXAMPLE)
    assert dl.describe(X, labels) == dl.describe(plain, labels, groups=EXAMPLE) != dl.describe(plain, labels)
    assert_array_equal(groups(dl.Representation("named", X)), EXAMPLE)
    for analyse in (dl.fit_classes, dl.fit_sensitivity):
        options = SHORT if analyse is dl.fit_classes else {"folds": 2, "dims": (2,), "progress": False}
        assert analyse(X, labels=labels, **options).report.model_dump(exclude={"seconds"}) == analyse(
            known, labels=labels, **options
        ).report.model_dump(exclude={"seconds"})


SELECTIONS = {
    "slice": lambda a: a[10:100:3],
    "order": lambda a: a[ORDER],
    "twice": lambda a: a[ORDER][::-1][:50, ...],
    "list": lambda a: a[[7, 100, 7]],
    "mask": lambda a: a[ORDER % 3 == 0],
    "with columns": lambda a: a[ORDER, :1],
    "grid": lambda a: a[np.ix_(ORDER[:9], [0])],
    "take": lambda a: np.take(a, ORDER, axis=0),
    "delete": lambda a: np.delete(a, [3, 50], axis=0),
    "repeat": lambda a: np.repeat(a, 2, axis=0),
    "flip": np.flipud,
    "roll": lambda a: np.roll(a, 4, axis=0),
    "split": lambda a: np.array_split(a, 4)[2],
    "concatenate": lambda a: np.concatenate([a[100:], a[:7]]),
    "scikit-learn": lambda a: train_test_split(a, random_state=0)[0],
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_selected_rows_keep_their_examples(X, name):
    assert_array_equal(groups(SELECTIONS[name](X)), SELECTIONS[name](EXAMPLE[:, None])[:, 0])


def _in_place(X):
    X -= X.mean(0)
    X[:, :2] *= 3
    X[X < 0] = 0
    X[:, 3] = 1
    X[5, 0] = 9
    return X


@pytest.mark.parametrize(
    "change",
    [
        lambda X: (X - X.mean(0)) / X.std(0),
        lambda X: X / np.linalg.norm(X, axis=1, keepdims=True),
        lambda X: np.tanh(X) @ np.eye(4)[:, :2],
        lambda X: X.dot(np.ones((4, 2))).round(1),
        lambda X: np.hstack([X[:, [0, 2]], np.where(X > 0, X, 0), np.ones((len(X), 1))]),
        lambda X: np.nan_to_num(X.clip(-1, 1)).astype(np.float16).copy(),
        lambda X: X - recorded(1),
        lambda X: copy.deepcopy(pickle.loads(pickle.dumps(X))),
        _in_place,
    ],
)
def test_arithmetic_that_keeps_the_rows_keeps_their_examples(X, change):
    expected = change(np.array(X))
    assert_array_equal(changed := change(X), expected)
    assert_array_equal(groups(changed), EXAMPLE)


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("through", [lambda X: X, np.asarray], ids=["itself", "its memory"])
def test_rows_that_are_shuffled_in_place_are_recognised(X, through):
    expected, part = EXAMPLE.copy(), X[:40]
    for values in (through(X), expected):
        np.random.default_rng(1).shuffle(values)
    assert_array_equal(groups(X), expected)
    assert_array_equal(groups(2 * X[5:]), expected[5:])
    assert_array_equal(groups(part), expected[:40])


def test_another_recordings_examples_are_other_examples(X):
    assert_array_equal(groups(np.vstack([X, recorded(1)])), np.r_[EXAMPLE, EXAMPLE + EXAMPLES])


def test_rows_that_cannot_be_followed_get_no_groups_by_guessing(X):
    for other in (
        X.T,
        X[:4].T,
        X.reshape(-1, 8),
        X.reshape(EXAMPLES, TOKENS, 4).mean(1),
        np.eye(len(X))[ORDER] @ X,
    ):
        assert groups(other) is None
    mixed = X + X[ORDER]
    np.asarray(X).sort(axis=0)
    for lost in (mixed, X, 2 * X[:50]):
        with pytest.raises(dl.InputError, match=r"no longer known.*groups"):
            dl.fit(lost)


def test_it_is_a_plain_array_to_other_libraries(X):
    np.save(file := io.BytesIO(), X, allow_pickle=False)
    file.seek(0)
    assert_array_equal(np.load(file), X)
    assert torch.from_numpy(X).data_ptr() == X.ctypes.data
    assert_array_equal(PCA(2).fit_transform(X), PCA(2).fit_transform(np.array(X)))
    assert [type(each) for each in (X.mean(), X.sum(0), X[0], X[0, 0])] == [
        np.float32,
        np.ndarray,
        np.ndarray,
        np.float32,
    ]
    assert repr(X) == repr(np.array(X))


class Embedding(nn.Embedding):
    def forward(self, input_ids, attention_mask):
        return super().forward(input_ids)


def test_rows_keep_their_texts_lengths_and_their_tokens():
    lengths = np.arange(EXAMPLES) % 5 + 2
    mask = torch.tensor(np.arange(TOKENS) < lengths[:, None])
    ids = torch.tensor(np.random.default_rng(0).integers(2, 50, mask.shape)) * mask
    model, batch = Embedding(50, 4), {"input_ids": ids, "attention_mask": mask.long()}
    means = extract(model, batch)[""]
    moved = np.vstack([means[::-1], means[:3]]) * 2
    assert_array_equal(as_input(moved, None).origins.attributes["length"], np.r_[lengths[::-1], lengths[:3]])
    # Whole examples share no fold, so they may be mixed with rows that nothing is known of.
    assert as_input(np.vstack([means, np.ones((1, 4))]), None).origins is None
    tokens = dl.Representation("tokens", extract(model, batch, pool="tokens")[""])
    assert tokens.attributes["token"].tolist() == list(map(str, ids[mask].tolist()))


def test_pictures_have_their_brightness():
    pictures = torch.rand(8, 3, 5, 5)
    found = extract(nn.Conv2d(3, 4, 3), pictures).attributes
    np.testing.assert_allclose(found.pop("brightness"), pictures.mean((1, 2, 3)), rtol=1e-5)
    assert not found
