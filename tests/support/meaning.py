"""Two layers of 90 texts on three topics. The second merges two; one label is wrong, and one row bad."""

import io

import numpy as np

TOPICS = ("apple", "bridge", "cello")
GROUPS = np.arange(90) % 3
TEXTS = [f"=sum <b>{TOPICS[group]}</b> n{row}" for row, group in enumerate(GROUPS)]
X = np.random.default_rng(0).normal(size=(90, 3)) + 25 * np.eye(3)[GROUPS]
DROPPED, MISLABELLED = 4, 20
SHORT = {"chains": 2, "sweeps": 60, "points": 100, "folds": 2}


def files():
    early, labels = X.copy(), np.array(TOPICS)[GROUPS]
    early[DROPPED, 0], labels[MISLABELLED] = np.nan, TOPICS[0]
    late = np.random.default_rng(1).normal(size=(90, 3)) + 25 * (GROUPS == 0)[:, None]
    np.savez(
        file := io.BytesIO(),
        early=early,
        late=late,
        labels=labels,
        texts=TEXTS,
        ids=[f"k{n}" for n in range(90)],
    )
    return [("file", ("topics.npz", file.getvalue()))]
