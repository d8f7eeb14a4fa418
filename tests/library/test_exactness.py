"""Every move that yields kept draws leaves the posterior invariant."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

import dirichlens as dl
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.learning import Hyperprior, redraw
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure, draw_alpha
from tests.library.twin import SIX, Twin, canonical, enumerate_learned

# A firm prior on the means spreads the posterior over hundreds of partitions.
SEVEN, KAPPA = np.vstack([SIX, (1.2, 1.0)]), 0.5
MOST_ERRORS = 4.5

MOVES = {
    "gibbs": lambda clustering, alpha, rng: clustering.gibbs(alpha, rng),
    # With the floor this high, screening rules out components that hold much of the mass.
    "forced screening": lambda clustering, alpha, rng: clustering.gibbs(alpha, rng, margin=0.3),
    "no screening": lambda clustering, alpha, rng: clustering.gibbs(alpha, rng, margin=np.inf),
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
        np.c_[features(np.array(visited))[:, common], alphas]
        .reshape(50, -1, common.sum() + np.size(mean_alpha))
        .mean(axis=1)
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
    fit = dl.fit(
        SEVEN, dims=None, prior=prior, chains=2, sweeps=2600, warmup=100, draws=2500, folds=0, threads=1
    )
    visited = [canonical(labels) for labels in fit.partitions.reshape(-1, 7)]
    alphas = fit.trace["alpha"][:, fit.draw_sweeps].ravel()
    assert largest_error(visited, alphas, posterior(False)) < MOST_ERRORS
    assert max(each.rhat for each in fit.report.diagnostics.values()) < 1.01


def simulate_rows(labels, base, rng):
    dims = len(base.centre)
    X = np.empty((len(labels), dims))
    for label in np.unique(labels):
        if base.diagonal:
            root = np.diag(rng.chisquare(base.nu, dims) ** -0.5)
        else:
            bartlett = np.tril(rng.normal(size=(dims, dims)), -1)
            bartlett += np.diag(np.sqrt(rng.chisquare(base.nu - np.arange(dims))))
            root = np.linalg.inv(bartlett).T
        offsets = rng.normal(size=dims) / np.sqrt(base.kappa) + rng.normal(
            size=((labels == label).sum(), dims)
        )
        X[labels == label] = offsets @ root.T * base.scale
    return X


@pytest.mark.parametrize("diagonal", [False, True], ids=["full", "diagonal"])
def test_the_joint_distribution_survives_in_twelve_dimensions(diagonal):
    """Geweke (2004): from the prior, redrawing data and sweeping by turns must change no statistic."""
    rows, dims, rng, prior = 48, 12, np.random.default_rng(0), dl.Prior(alpha_shape=6, alpha_rate=2)
    base = BaseMeasure(np.zeros(dims), np.ones(dims), np.ones(dims), 1.5, 10.0, diagonal)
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


FIVE = SIX[[0, 1, 3, 4, 5]]


def learned_values(base):
    """The logarithms of nu0 - D, kappa0 and each column's typical variance."""
    return np.log([base.extra_df, base.kappa, *np.square(base.scale / base.spread) / base.nu])


def error_with_learning(diagonal, hyperprior):
    rng = np.random.default_rng(0)
    model = Model(FIVE, BaseMeasure.of(FIVE, dl.Prior(), diagonal=diagonal).before_learning())
    clustering, visited, learned = Clustering(model, np.zeros(5)), [], []
    for _ in range(3000):
        clustering.gibbs(1.5, rng)
        clustering.split_merge(1.5, rng, 2)
        clustering.adopt(redraw(clustering.model.base, clustering.spectra(), rng, hyperprior))
        visited.append(canonical(model.to_user_order(clustering.labels)))
        learned.append(learned_values(clustering.model.base))
    return largest_error(visited, learned, enumerate_learned(FIVE, diagonal, alpha=1.5))


@pytest.mark.parametrize("diagonal", [False, True], ids=["full", "diagonal"])
def test_partitions_and_the_learned_prior_match_enumeration(diagonal):
    assert error_with_learning(diagonal, Hyperprior()) < MOST_ERRORS


def test_the_comparison_catches_another_prior_on_the_prior():
    assert error_with_learning(True, Hyperprior(shape=1.5)) > MOST_ERRORS


def test_the_draws_that_a_default_fit_keeps_match_enumeration():
    fit = dl.fit(
        FIVE, dims=None, resolution=0, chains=2, sweeps=2050, warmup=50, draws=2000, points=100, threads=1
    )
    states = [fit._state_of(chain, draw) for chain in (0, 1) for draw in range(2000)]
    visited, learned = [canonical(each[0]) for each in states], [learned_values(each[2]) for each in states]
    assert largest_error(visited, learned, enumerate_learned(FIVE, False)) < MOST_ERRORS


@pytest.mark.parametrize("diagonal", [False, True], ids=["full", "diagonal"])
def test_the_joint_distribution_survives_learning_the_prior(diagonal):
    """As above, with the prior drawn from a prior of its own that keeps the rows within floating point."""
    dims, rng, changes = 12, np.random.default_rng(0), []
    hyperprior = Hyperprior(extra_df=(2, 200), kappa=(0.01, 1), shape=2)
    labels = np.repeat(np.arange(5), [1, 2, 5, 15, 25])
    for _ in range(400):
        extra_df, kappa = (np.exp(rng.uniform(*np.log(bounds))) for bounds in hyperprior[:2])
        base = BaseMeasure(np.zeros(dims), np.ones(dims), np.ones(dims), kappa, extra_df, diagonal)
        base = replace(base, scale=np.sqrt(base.nu * rng.gamma(2, 1 / 2, dims)))
        before = learned_values(base)
        for _ in range(3):
            model = Model(simulate_rows(labels, base, rng), base)
            base = redraw(base, Clustering(model, labels[model.order]).spectra(), rng, hyperprior)
        after = learned_values(base)
        changes.append([*(after - before)[:3], *(after**2 - before**2)[:3], (after - before)[2:].mean()])
    assert np.std(changes, axis=0).min() > 0.01
    assert np.abs(stats.ttest_1samp(changes, 0).statistic).max() < 4
