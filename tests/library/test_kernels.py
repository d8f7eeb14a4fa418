"""The compiled kernels against their slow twins."""

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dirichlens as dl
from dirichlens.mixture.kernels import elementary
from dirichlens.mixture.kernels.factors import JOIN, LEAVE, change
from dirichlens.mixture.kernels.gibbs import sweep
from dirichlens.mixture.kernels.simd import WIDTH, load, store
from dirichlens.mixture.kernels.state import Visit
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.search.schedule import search
from dirichlens.mixture.seating import Seating
from tests.library.twin import Twin, blobs

seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)
cases = given(st.integers(0, 999), st.integers(2, 150), st.integers(1, 40), st.booleans())


@numba.njit
def move(data, components, scratch, row, source, target):
    change(data, components, scratch, source, row, LEAVE)
    change(data, components, scratch, target, row, JOIN)


def seated(X, labels, diagonal, **prior):
    model = Model(X, BaseMeasure.of(X, dl.Prior(**prior), diagonal=diagonal))
    return Seating(model, labels[model.order])


def assert_as_if_rebuilt(seating, slots):
    rebuilt = Seating(seating.model, np.argmax(seating.partition.labels[:, None] == slots, axis=1))
    kept, fresh = seating.components, rebuilt.components
    np.testing.assert_allclose(kept.bodies[slots], fresh.bodies[rebuilt.slots], atol=1e-8)
    for name in ("count", "log_det", "base", "slope", "shrink", "log_weight"):
        np.testing.assert_allclose(kept.heads[name][slots], fresh.heads[name][rebuilt.slots], atol=1e-7)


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
def test_a_sweep_makes_the_same_draws_as_the_twin(dims, diagonal):
    X, _ = blobs(dims, 70, dims, distance=1.5)
    seating = seated(X, np.arange(70) % 6, diagonal, kappa=0.3)
    twin, labels = Twin(X[seating.model.order], diagonal, 0.3), seating.labels
    for seed in range(3):
        rng = np.random.default_rng(seed)
        labels = twin.sweep(labels, 5.0, seating.model.visiting_order(rng), rng.random(70))
        assert seating.gibbs(5.0, np.random.default_rng(seed)) > 0 or seed
        np.testing.assert_array_equal(seating.labels, labels)
        assert seating.log_joint(5.0) == pytest.approx(twin.log_joint(labels, 5.0), rel=1e-10)


def test_far_outliers_in_tiny_components_are_drawn_as_by_the_twin():
    X = np.r_[np.random.default_rng(0).normal(size=(60, 2)) * 1e-3, [[50, 0], [0, -70]]]
    labels = np.r_[np.zeros(58, int), 1, 2, 1, 2]
    seating, twin = seated(X, labels, False, expected_components=10_000), Twin(X)
    twin.X, twin.S0 = X[seating.model.order], np.diag(X.var(axis=0)) / 10_000
    rng = np.random.default_rng(0)
    expected = twin.sweep(seating.labels, 1.0, seating.model.visiting_order(rng), rng.random(62))
    assert seating.gibbs(1.0, np.random.default_rng(0)) > 0
    np.testing.assert_array_equal(seating.labels, expected)


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize(("dims", "distance"), [(2, 2.0), (20, 0.6), (64, 1.0), (150, 0.3)])
def test_screening_never_changes_a_draw(dims, distance, diagonal):
    X, _ = blobs(0, 700, dims, centres=12, distance=distance)
    outcomes = []
    for margin in (np.inf, None, 0.0):
        seating, rng = seated(X, np.arange(700) % 25, diagonal), np.random.default_rng(0)
        outcomes.append(([seating.gibbs(2.0, rng, margin=margin) for _ in range(4)], seating.labels.tolist()))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert sum(outcomes[0][0]) > 100


@seeded
@cases
def test_factors_maintained_through_sweeps_equal_rebuilt_ones(seed, rows, dims, diagonal):
    X, _ = blobs(seed, rows, dims, distance=0.7)
    rng = np.random.default_rng(seed)
    seating = seated(X, rng.integers(8, size=rows), diagonal)
    seating.reserve(5 * rows)
    used = seating.used
    for _ in range(5):
        visit = Visit(rng.permutation(rows), rng.random(rows), *seating.partition[:2], 0.0, 0.3, 9.0)
        _, used, _ = sweep(seating.data, seating.components, seating.scratch, visit, used, 0)
    assert_as_if_rebuilt(seating, np.unique(seating.partition.labels))


@seeded
@cases
def test_factors_maintained_through_any_moves_equal_rebuilt_ones(seed, rows, dims, diagonal):
    X, _ = blobs(seed, rows, dims)
    rng = np.random.default_rng(seed)
    seating = seated(X, np.arange(rows) % 3, diagonal)
    state, labels = (seating.data, seating.components, seating.scratch), seating.partition.labels
    for row in rng.integers(rows, size=300):
        if seating.components.heads["count"][labels[row]] > 1:
            before, labels[row] = labels[row], rng.choice(seating.slots)
            move(*state, row, before, labels[row])
    assert_as_if_rebuilt(seating, seating.slots)


@seeded
@cases
def test_the_search_leaves_a_state_that_depends_on_the_labels_alone(seed, rows, dims, diagonal):
    X, _ = blobs(seed, rows, dims)
    rng = np.random.default_rng(seed)
    seating = seated(X, rng.integers(1 + seed % 20, size=rows), diagonal)
    for progress in np.linspace(0, 1, 8):
        search(seating, 1.0, rng, progress)
        assert seating.log_joint(1.0) == Seating(seating.model, seating.labels).log_joint(1.0)
