"""The compiled kernels against their slow twins."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dirichlens as dl
from dirichlens.mixture.clustering import Clustering
from dirichlens.mixture.kernels import elementary
from dirichlens.mixture.kernels.factors import JOIN, LEAVE, change
from dirichlens.mixture.kernels.gibbs import sweep
from dirichlens.mixture.kernels.simd import WIDTH, load, store
from dirichlens.mixture.kernels.state import Visit
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.search.schedule import search
from tests.library.twin import Twin, blobs

seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)
cases = given(st.integers(0, 999), st.integers(2, 150), st.integers(1, 40), st.booleans())


@numba.njit
def move(data, components, scratch, row, source, target):
    change(data, components, scratch, source, row, LEAVE)
    change(data, components, scratch, target, row, JOIN)


def clustered(X, labels, diagonal, **prior):
    model = Model(X, BaseMeasure.of(X, dl.Prior(**prior), diagonal=diagonal))
    return Clustering(model, labels[model.order])


def assert_as_if_rebuilt(clustering, indices):
    rebuilt = Clustering(clustering.model, np.argmax(clustering.partition.labels[:, None] == indices, axis=1))
    kept, fresh = clustering.components, rebuilt.components
    np.testing.assert_allclose(kept.parameters[indices], fresh.parameters[rebuilt.occupied], atol=1e-8)
    for name in ("count", "log_det", "base", "slope", "shrink", "log_weight"):
        np.testing.assert_allclose(
            kept.scalars[name][indices], fresh.scalars[name][rebuilt.occupied], atol=1e-7
        )


@numba.njit
def apply(function, values):
    for at in range(0, len(values), WIDTH):
        store(values, at, function(load(values, at)))
    return values


def test_vector_logarithms_and_exponentials_equal_numpys():
    x = np.r_[1 + np.geomspace(1e-15, 3, 4000), np.geomspace(1, 1e300, 4000)]
    np.testing.assert_allclose(apply(elementary.log, x.copy()), np.log(x), rtol=2e-15)
    x = np.r_[-np.geomspace(1e-15, 700, 4000), np.linspace(-700, 700, 4000)]
    np.testing.assert_allclose(apply(elementary.exp, x.copy()), np.exp(x), rtol=2e-15)
    assert apply(elementary.exp, np.full(WIDTH, -np.inf)).max() < 1e-300


@pytest.mark.parametrize(("dims", "diagonal"), [(1, False), (3, False), (13, False), (33, False), (4, True)])
@pytest.mark.parametrize("margin", [9.0, np.inf])
def test_a_sweep_makes_the_same_draws_as_the_twin(dims, diagonal, margin):
    X, _ = blobs(dims, 70, dims, distance=1.5)
    clustering = clustered(X, np.arange(70) % 6, diagonal, kappa=0.3)
    twin, labels = Twin(X[clustering.model.order], diagonal, 0.3), clustering.labels
    moved = 0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        labels = twin.sweep(labels, 5.0, clustering.model.visiting_order(rng), rng.random(70))
        assert clustering.gibbs(5.0, np.random.default_rng(seed), margin=margin) == twin.moved
        np.testing.assert_array_equal(clustering.labels, labels)
        assert clustering.log_joint(5.0) == pytest.approx(twin.log_joint(labels, 5.0), rel=1e-10)
        moved += twin.moved
    assert moved > 0


@pytest.mark.parametrize("margin", [9.0, np.inf])
def test_far_outliers_in_tiny_components_are_drawn_as_by_the_twin(margin):
    X = np.r_[np.random.default_rng(0).normal(size=(60, 2)) * 1e-3, [[50, 0], [0, -70]]]
    labels = np.r_[np.zeros(58, int), 1, 2, 1, 2]
    clustering, twin = clustered(X, labels, False, expected_components=10_000), Twin(X)
    twin.X, twin.S0 = X[clustering.model.order], np.diag(X.var(axis=0)) / 10_000
    rng = np.random.default_rng(0)
    expected = twin.sweep(clustering.labels, 1.0, clustering.model.visiting_order(rng), rng.random(62))
    assert clustering.gibbs(1.0, np.random.default_rng(0), margin=margin) == twin.moved > 0
    np.testing.assert_array_equal(clustering.labels, expected)


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize(("dims", "distance"), [(2, 2.0), (16, 0.6), (20, 0.6), (64, 1.0), (150, 0.3)])
def test_screening_never_changes_a_draw(dims, distance, diagonal):
    X, _ = blobs(0, 700, dims, centres=12, distance=distance)
    outcomes = []
    for margin in (np.inf, None, 9.0, 0.0):
        clustering, rng = clustered(X, np.arange(700) % 25, diagonal), np.random.default_rng(0)
        outcomes.append(
            ([clustering.gibbs(2.0, rng, margin=margin) for _ in range(4)], clustering.labels.tolist())
        )
    assert outcomes[0] == outcomes[1] == outcomes[2] == outcomes[3]
    assert sum(outcomes[0][0]) > 100


@seeded
@cases
def test_factors_maintained_through_sweeps_equal_rebuilt_ones(seed, rows, dims, diagonal):
    X, _ = blobs(seed, rows, dims, distance=0.7)
    rng = np.random.default_rng(seed)
    clustering = clustered(X, rng.integers(8, size=rows), diagonal)
    clustering.reserve(5 * rows)
    used = clustering.used
    for _ in range(5):
        visit = Visit(rng.permutation(rows), rng.random(rows), *clustering.partition[:2], 0.0, 0.3, 9.0)
        _, used, _ = sweep(clustering.data, clustering.components, clustering.scratch, visit, used, 0)
    assert_as_if_rebuilt(clustering, np.unique(clustering.partition.labels))


@seeded
@cases
def test_factors_maintained_through_any_moves_equal_rebuilt_ones(seed, rows, dims, diagonal):
    X, _ = blobs(seed, rows, dims)
    rng = np.random.default_rng(seed)
    clustering = clustered(X, np.arange(rows) % 3, diagonal)
    state, labels = (clustering.data, clustering.components, clustering.scratch), clustering.partition.labels
    for row in rng.integers(rows, size=300):
        if clustering.components.scalars["count"][labels[row]] > 1:
            before, labels[row] = labels[row], rng.choice(clustering.occupied)
            move(*state, row, before, labels[row])
    assert_as_if_rebuilt(clustering, clustering.occupied)


@seeded
@cases
def test_the_search_leaves_a_state_that_depends_on_the_labels_alone(seed, rows, dims, diagonal):
    X, _ = blobs(seed, rows, dims)
    rng = np.random.default_rng(seed)
    clustering = clustered(X, rng.integers(1 + seed % 20, size=rows), diagonal)
    for progress in np.linspace(0, 1, 8):
        search(clustering, 1.0, rng, progress, 1.0)
        assert clustering.log_joint(1.0) == Clustering(clustering.model, clustering.labels).log_joint(1.0)
