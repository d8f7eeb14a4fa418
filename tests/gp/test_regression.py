import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

from dirichlens import InputError
from dirichlens.gp.regression import Kernel, Posterior, compose, prior_draws
from dirichlens.gp.trend import trend

THEIRS = {
    "rbf": RBF(0.7),
    "matern52": Matern(0.7, nu=2.5),
    "matern32": Matern(0.7, nu=1.5),
    "exponential": Matern(0.7, nu=0.5),
}
GRID = np.linspace(-3, 3, 25)


def both(shape):
    random = np.random.default_rng(0)
    x, error = random.uniform(-2, 2, 12), random.uniform(0.05, 0.5, 12)
    y = np.sin(2 * x) + error * random.standard_normal(12)
    theirs = GaussianProcessRegressor(ConstantKernel(1.8) * THEIRS[shape], alpha=error**2, optimizer=None)
    ours = Posterior(Kernel(shape=shape, lengthscale=0.7, variance=1.8), x, y, error=error)
    return ours, theirs.fit(x[:, None], y)


@pytest.mark.parametrize("shape", THEIRS)
def test_posterior_matches_scikit_learn(shape):
    ours, theirs = both(shape)
    mean, deviation = theirs.predict(GRID[:, None], return_std=True)
    band = ours.band(GRID)
    np.testing.assert_allclose(band.mean, mean, atol=1e-9)
    np.testing.assert_allclose(band.high - band.low, 2 * 1.959964 * deviation, rtol=1e-6)
    assert ours.log_marginal_likelihood == pytest.approx(theirs.log_marginal_likelihood(), abs=1e-9)


def test_draws_have_the_posteriors_mean_and_covariance():
    ours, theirs = both("rbf")
    mean, covariance = theirs.predict(GRID[:, None], return_cov=True)
    draws = ours.draws(GRID, draws=20_000)
    variance = np.diag(covariance)
    assert (abs(draws.mean(axis=0) - mean) < 4 * np.sqrt(variance / 20_000)).all()
    errors = np.sqrt((np.outer(variance, variance) + covariance**2) / 20_000)
    assert (abs(np.cov(draws.T) - covariance) < 5 * errors).all()


def test_without_points_the_posterior_is_the_prior():
    posterior = Posterior(Kernel(variance=4), [], [])
    np.testing.assert_allclose(posterior.band(GRID).high, 2 * 1.959964, rtol=1e-6)
    np.testing.assert_allclose(posterior.draws(GRID), prior_draws(Kernel(variance=4), GRID), atol=1e-6)


def test_two_exact_values_at_one_position_give_their_mean():
    assert Posterior(Kernel(), [1, 1], [0, 1], error=0).band([1]).mean == pytest.approx([0.5], abs=1e-4)


def test_draws_bend_smoothly_with_the_lengthscale():
    near, far = (prior_draws(Kernel(lengthscale=scale), GRID) for scale in (1.0, 1.01))
    assert 0 < abs(near - far).max() < 0.1


def test_composing_keeps_the_input_first_and_equal_points_together():
    points = np.array([[0.0, 0.0], [1.0, 0.5], [0.0, 0.0]])
    layers = compose(Kernel(), points, depth=3)
    assert layers.shape == (4, 3, 2)
    np.testing.assert_array_equal(layers[0], points)
    np.testing.assert_allclose(layers[:, 0], layers[:, 2], atol=1e-5)
    np.testing.assert_allclose(compose(Kernel(), GRID, depth=1)[1], prior_draws(Kernel(), GRID, draws=1)[0])


@pytest.mark.parametrize(
    ("x", "y", "error", "cause"),
    [([0, 1], [0], 0.1, "2 positions, 1 values"), ([0], [np.nan], 0.1, "finite"), ([0], [0], -1, "negative")],
)
def test_bad_points_are_refused(x, y, error, cause):
    with pytest.raises(InputError, match=cause):
        Posterior(Kernel(), x, y, error=error)


def test_a_trend_band_covers_the_true_curve():
    random, covered = np.random.default_rng(0), []
    x = np.geomspace(0.01, 100, 9)
    for _ in range(25):
        error = random.uniform(0.1, 0.6, 9)
        band = trend(x, 5 - 4 * np.tanh(np.log(x) / 2) + error * random.standard_normal(9), error, log_x=True)
        truth = 5 - 4 * np.tanh(np.log(band.x) / 2)
        covered.append(((band.low < truth) & (truth < band.high)).mean())
        assert np.median(band.high - band.low) < 3
    assert np.mean(covered) > 0.9
    assert band.x[[0, -1]] == pytest.approx([0.01, 100])


def test_a_trend_trusts_each_point_by_its_own_error():
    x, y = np.arange(9.0), np.arange(9.0)
    y[4] = 12
    doubted = trend(x, y, np.where(x == 4, 20, 0.1), points=9)
    trusted = trend(x, y, np.full(9, 0.1), points=9)
    assert doubted.mean[4] == pytest.approx(4, abs=0.1)
    assert trusted.mean[4] > 5


def test_a_trend_skips_gaps_and_needs_three_positions():
    assert trend([1, 2, 2, 3], [1, 2, 2, None], [0.1] * 4) is None
    assert trend([0, 1, 2], [1, 2, 3], [0.1] * 3, log_x=True) is None
    flat = trend([1, 2, 3, 4], [7, 7, None, 7], [None, 0, 0, 0])
    np.testing.assert_allclose([flat.low, flat.high], 7, atol=1e-6)


def test_a_long_curve_is_pooled_without_losing_its_shape():
    x = np.arange(3000.0)
    band = trend(x, np.sin(x / 500) + np.random.default_rng(0).normal(0, 0.2, 3000), np.full(3000, 0.2))
    np.testing.assert_allclose(band.mean, np.sin(band.x / 500), atol=0.08)
