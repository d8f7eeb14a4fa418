"""Every move that yields kept draws leaves the posterior invariant."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import dirichlens as dl
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure, draw_alpha
from tests.library.twin import SIX, Twin, canonical

# A firm prior on the means spreads the posterior over hundreds of partitions.
SEVEN, KAPPA = np.vstack([SIX, (1.2, 1.0)]), 0.5
MOST_ERRORS = 4.5

MOVES = {
    "gibbs": lambda clustering, alpha, rng: clustering.gibbs(alpha, rng),
    # With the floor this high, screening rules out components that hold much of the mass.
    "forced screening": lambda clustering, alpha, rng: clustering.gibbs(alpha, rng, margin=0.3),
    "split-merge": lambda clustering, alpha, rng: clustering.split_merge(alpha, rng, 4),
    "combined": lambda clustering, alpha, rng: (
        clustering.gibbs(alpha, rng),
        clustering.split_merge(alpha, rng, 2),
    ),
}


@cache
def posterior(diagonal):
    return Twin(SEVEN, diagonal, KAPPA).enumerate()


def largest_error(visited, alphas, exact):
    """The worst gap, in batch-means standard errors, over likely partitions, K, pairs of rows and alpha."""
    probabilities, mean_alpha = exact
    likely = np.array(sorted(probabilities, key=probabilities.get)[-12:])
    first, second = np.triu_indices(likely.shape[1], 1)

    def features(labels):
        counts = labels.max(axis=1)[:, None] == np.arange(labels.shape[1])
        return np.c_[(labels[:, None] == likely).all(axis=2), counts, labels[:, first] == labels[:, second]]

    expected = np.array(list(probabilities.values())) @ features(np.array(list(probabilities)))
    common = (expected > 0.005) & (expected < 0.995)
    batches = (
        np.c_[features(np.array(visited))[:, common], alphas].reshape(50, -1, common.sum() + 1).mean(axis=1)
    )
    gaps = batches.mean(axis=0) - np.append(expected[common], mean_alpha)
    return np.max(np.abs(gaps) / stats.sem(batches))


def error_of(move, diagonal, sweeps=20_000):
    prior, rng = dl.Prior(kappa=KAPPA), np.random.default_rng(0)
    model = Model(SEVEN, BaseMeasure.of(SEVEN, prior, diagonal=diagonal))
    clustering, visited, alphas = Clustering(model, np.zeros(7)), [], [1.0]
    for _ in range(sweeps):
        move(clustering, alphas[-1], rng)
        alphas.append(draw_alpha(alphas[-1], clustering.used, 7, prior, rng))
        visited.append(canonical(model.to_user_order(clustering.labels)))
    return largest_error(visited, alphas[1:], posterior(diagonal))


@pytest.mark.parametrize("diagonal", [False, True], ids=["full", "diagonal"])
@pytest.mark.parametrize("move", MOVES)
def test_frequencies_match_enumeration(move, diagonal):
    assert error_of(MOVES[move], diagonal) < MOST_ERRORS


def test_the_comparison_catches_a_slightly_wrong_move():
    assert (
        error_of(lambda clustering, alpha, rng: clustering.gibbs(alpha, rng, power=0.9), False) > MOST_ERRORS
    )


def test_enumeration_gives_the_published_values():
    probabilities, mean_alpha = Twin(SIX).enumerate()
    counts = np.bincount(np.max(list(probabilities), axis=1), list(probabilities.values()))
    assert counts == pytest.approx([0.00108, 0.17101, 0.77394, 0.05226, 0.00169, 0.00003], abs=1e-5)
    assert mean_alpha == pytest.approx(1.31655, abs=1e-5)
    assert probabilities[0, 0, 0, 1, 1, 2] == pytest.approx(0.74850, abs=1e-5)


def test_a_chain_matches_enumeration():
    chain, visited, alphas = dl.Chain(SIX, seed=1, split_merge=1), [], []
    for _ in range(15_000):
        visited.append(canonical(chain.step().labels))
        alphas.append(chain.alpha)
    assert largest_error(visited, alphas, Twin(SIX).enumerate()) < MOST_ERRORS


def test_the_draws_that_a_fit_keeps_after_its_search_match_enumeration():
    prior = dl.Prior(kappa=KAPPA)
    fit = dl.fit(SEVEN, dims=None, prior=prior, chains=2, sweeps=2600, warmup=100, draws=2500, threads=1)
    visited = [canonical(labels) for labels in fit.partitions.reshape(-1, 7)]
    alphas = fit.trace["alpha"][:, fit.draw_sweeps].ravel()
    assert largest_error(visited, alphas, posterior(False)) < MOST_ERRORS
    assert fit.verdict == "converged"


def simulate_rows(labels, base, rng):
    dims = len(base.centre)
    X = np.empty((len(labels), dims))
    for label in np.unique(labels):
        if base.diagonal:
            root = np.diag(rng.chisquare(base.nu, dims) ** -0.5)
        else:
            normals = rng.normal(size=(int(base.nu), dims))
            root = np.linalg.cholesky(np.linalg.inv(normals.T @ normals))
        offsets = rng.normal(size=dims) / np.sqrt(base.kappa) + rng.normal(
            size=((labels == label).sum(), dims)
        )
        X[labels == label] = offsets @ root.T
    return X


@pytest.mark.parametrize("diagonal", [False, True], ids=["full", "diagonal"])
def test_the_joint_distribution_survives_in_twelve_dimensions(diagonal):
    """Geweke (2004): from the prior, redrawing data and sweeping by turns must change no statistic."""
    rows, dims, rng, prior = 48, 12, np.random.default_rng(0), dl.Prior(alpha_shape=6, alpha_rate=2)
    base = BaseMeasure(np.zeros(dims), np.ones(dims), 1.0, 1.5, 10.0, diagonal)
    changes, moved, ruled_out = [], 0, 0

    def statistics(clustering, alpha):
        sizes = clustering.sizes
        return np.array([len(sizes), sizes.max(), (sizes == 1).sum(), alpha, clustering.log_joint(alpha)])

    for _ in range(500):
        alpha, labels, change = rng.gamma(6, 1 / 2), np.zeros(rows, int), 0
        for guest in range(1, rows):
            opens = rng.random() < alpha / (guest + alpha)
            labels[guest] = labels.max() + 1 if opens else labels[rng.integers(guest)]
        for _ in range(4):
            model = Model(simulate_rows(labels, base, rng), base)
            clustering = Clustering(model, labels[model.order])
            change -= statistics(clustering, alpha)
            moved += clustering.gibbs(alpha, rng, margin=3.0)
            ruled_out += (
                np.bitwise_count(clustering.components.scalars["open"][clustering.occupied]) < 16
            ).any()
            clustering.split_merge(alpha, rng, 5)
            alpha = draw_alpha(alpha, clustering.used, rows, prior, rng)
            change += statistics(clustering, alpha)
            labels = model.to_user_order(clustering.labels)
        changes.append(change)
    assert moved > 4000
    assert ruled_out > 1000
    assert np.abs(stats.ttest_1samp(changes, 0).statistic).max() < 4
