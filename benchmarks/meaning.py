"""Suspect labels, novelty and the familiar measures, each beside its peers.

    pip install cleanlab
    python -m venv PEERS && PEERS/bin/pip install dadapy
    python -m benchmarks.meaning suspects|novelty|familiar ACTIVATIONS.npy LABELS.npy --peers PEERS/bin/python

They also use a small CNN's hidden layer on Fashion-MNIST. The mixtures have 2 chains of 100 sweeps.
"""

import time
from functools import cache

import click
import numpy as np
import pandas as pd
import torch
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

import dirichlens as dl
from benchmarks.peers import peer
from dirichlens_torch import extract
from dirichlens_torch.data.catalogue import load_named

SHORT = {"chains": 2, "sweeps": 100, "folds": 0, "points": 100, "describe": False, "threads": 1}
TRAIN, TEST = 2000, 2000
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
UNSEEN_CLASSES = [(0, 7), (2, 5), (4, 8), (1, 9), (3, 6)]


@cache
def garments():
    train = load_named("fashion-mnist").train
    pixels = torch.tensor(train.pixels[: 2 * TRAIN + TEST]).permute(0, 3, 1, 2) / 255
    return pixels, train.labels[: len(pixels)].astype(int)


def cnn_layer(rows, labels):
    """Every garment's 256 hidden units, after five epochs on those `rows` with those `labels`."""
    torch.manual_seed(0)
    pixels = garments()[0]
    convolutions = [nn.Conv2d(1, 16, 3, 2), nn.ReLU(), nn.Conv2d(16, 32, 3, 2), nn.ReLU(), nn.Flatten()]
    model = nn.Sequential(*convolutions, nn.Linear(1152, 256), nn.ReLU(), nn.Linear(256, 10))
    optimiser, inputs, targets = (
        torch.optim.Adam(model.parameters(), 2e-3),
        pixels[rows],
        torch.tensor(labels),
    )
    for _ in range(5):
        for batch in torch.randperm(len(rows)).split(64):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(inputs[batch]), targets[batch]).backward()
            optimiser.step()
    return extract(model, pixels.split(500), "5")["5"]


def probe():
    return make_pipeline(StandardScaler(), LogisticRegression())


def planted(labels):
    rng = np.random.default_rng(0)
    wrong = rng.random(len(labels)) < 0.1
    return np.where(wrong, (labels + rng.integers(1, 10, len(labels))) % 10, labels), wrong


def suspects(X, y):
    """AUROC for a tenth of the labels made wrong. The CNN was trained on the wrong ones."""
    from cleanlab.rank import get_label_quality_scores

    digits, noisy = load_digits(), planted(garments()[1][:TRAIN])[0]
    layers = {
        "digits": (digits.data, digits.target),
        "the file": (X[:TRAIN], y[:TRAIN]),
        "CNN": (cnn_layer(np.arange(TRAIN), noisy)[:TRAIN], garments()[1][:TRAIN]),
    }
    for name, (values, truth) in layers.items():
        labels, wrong = planted(truth)
        neighbours = NearestNeighbors(n_neighbors=10).fit(values).kneighbors(return_distance=False)
        chances = cross_val_predict(probe(), values, labels, method="predict_proba")
        scores = {
            "ours": dl.fit(values, labels=labels, dims=16, **SHORT).suspects(),
            "10 neighbours": (labels[neighbours] != labels[:, None]).mean(axis=1),
            "cleanlab": -get_label_quality_scores(labels, chances),
        }
        yield {"layer": name} | {method: roc_auc_score(wrong, each) for method, each in scores.items()}


def mahalanobis(train, labels, test):
    """Lee et al. (2018): the distance to the nearest class mean, under one shared covariance."""
    classes, codes = np.unique(labels, return_inverse=True)
    means = np.array([train[labels == each].mean(axis=0) for each in classes])
    precision = np.linalg.pinv(np.cov((train - means[codes]).T), hermitian=True)
    return np.min([((test - mean) @ precision * (test - mean)).sum(axis=1) for mean in means], axis=0)


def novelty(X, y):
    """AUROC for two classes that neither the mixture nor the CNN has seen. Only the baseline has labels."""
    for unseen in UNSEEN_CLASSES:
        for name, labels in (("the file", y[: 2 * TRAIN + TEST]), ("CNN", garments()[1])):
            rows = np.flatnonzero(~np.isin(labels[:-TEST], unseen))[:TRAIN]
            values = (cnn_layer(rows, labels[rows]) if name == "CNN" else X[: len(labels)]).astype(float)
            train, test = values[rows], values[-TEST:]
            fit = dl.fit(train, dims=16, **SHORT)
            scores = {
                "ours": fit.novelty(test),
                "density alone": -fit.score_samples(test),
                "Mahalanobis": mahalanobis(train, labels[rows], test),
            }
            strange = np.isin(labels[-TEST:], unseen)
            yield {"layer": name} | {method: roc_auc_score(strange, each) for method, each in scores.items()}


def familiar(X, y):
    """The values beside DADApy's and scikit-learn's, and the processor time."""
    python = click.get_current_context().params["peers"]
    digits, labels = load_digits(), garments()[1][:TRAIN]
    layers = {
        "digits": (digits.data, digits.target),
        "the file, 1,000 rows": (X[:1000], y[:1000]),
        "the file, 4,000 rows": (X[:4000], y[:4000]),
        "CNN": (cnn_layer(np.arange(TRAIN), labels)[:TRAIN], labels),
    }
    for name, (values, labels) in layers.items():
        began, found = time.process_time(), dl.describe(values, labels)
        seconds, variances = time.process_time() - began, PCA().fit(values).explained_variance_
        yield {
            "layer": name,
            "TwoNN": found.intrinsic_dimension,
            "DADApy": peer(python, "dadapy", X=values.astype(float)),
            "ratio": found.participation_ratio,
            "by PCA": variances.sum() ** 2 / np.square(variances).sum(),
            "probe": found.probe_accuracy,
            "scikit-learn": cross_val_score(probe(), values, labels, cv=FOLDS).mean(),
            "seconds": seconds,
            "default analysis": default_seconds(values, labels) if len(values) == 1000 else np.nan,
        }


def default_seconds(values, labels):
    began = time.process_time()
    dl.fit(values, labels=labels, threads=1)
    return time.process_time() - began


@click.command()
@click.argument("part", type=click.Choice(["suspects", "novelty", "familiar"]))
@click.argument("activations", type=click.Path(exists=True))
@click.argument("labels", type=click.Path(exists=True))
@click.option("--peers", type=click.Path(exists=True), help="A Python with DADApy, which needs NumPy 1.")
def main(part, activations, labels, peers):
    torch.set_num_threads(1)
    table = pd.DataFrame(globals()[part](np.load(activations), np.load(labels).astype(int)))
    print(table.round(3).to_string(index=False))
    if table["layer"].duplicated().any():
        print(table.groupby("layer").mean().round(3))


if __name__ == "__main__":
    main()
