"""The priors page's draws follow the distributions that its text names."""

from collections import Counter
from math import factorial, prod

import numpy as np
import pytest
from scipy import stats

from dirichlens.figures import alpha_priors, function_priors, prior_draws
from dirichlens.gp.regression import Kernel


def test_seatings_follow_the_ewens_formula():
    alpha, guests, draws = 1.7, 4, 4000
    seen = Counter(tuple(prior_draws.arrivals(guests, alpha, seed).tables) for seed in range(draws))
    rising = prod(alpha + i for i in range(guests))
    chances = [
        prod(alpha * factorial(size - 1) for size in Counter(seats).values()) / rising for seats in seen
    ]
    assert len(seen) == 15  # every partition of four
    assert stats.chisquare(list(seen.values()), draws * np.array(chances)).pvalue > 0.001


def test_a_larger_alpha_only_opens_more_tables():
    few, many = (prior_draws.arrivals(500, alpha, seed=1).tables for alpha in (1, 10))
    assert set(few) < set(many)
    assert len(set(zip(few, many, strict=True))) == len(set(many))


def test_table_counts_match_the_stirling_numbers():
    # Unsigned, of the first kind, for six guests at 1 to 6 tables.
    weights = np.array([120, 274, 225, 85, 15, 1]) * 2.0 ** np.arange(1, 7)
    exact = stats.rv_discrete(values=(np.arange(1, 7), weights / weights.sum()))
    counts = prior_draws.table_counts(6, 2.0)
    assert counts.mean[-1] == pytest.approx(exact.mean())
    assert (counts.low[-1], counts.high[-1]) == tuple(exact.ppf([0.05, 0.95]))
    assert (counts.low[0], counts.high[0]) == (1, 1)


@pytest.mark.parametrize("alpha", [0.5, 3, 100])
def test_sticks_and_triangle_have_their_beta_marginals(alpha):
    weights = prior_draws.stick_weights(alpha, 0, sticks=2000, breaks=2)
    for share in (weights[:, 0], weights[:, 1] / (1 - weights[:, 0])):
        assert stats.kstest(share, stats.beta(1, alpha).cdf).pvalue > 0.001
    points = prior_draws.dirichlet_weights(alpha, 0, draws=2000)
    assert stats.kstest(points[:, 2], stats.beta(alpha / 3, 2 * alpha / 3).cdf).pvalue > 0.001


@pytest.mark.parametrize("alpha", [0.1, 100])
def test_the_ends_of_the_slider_give_whole_sticks_and_finite_points(alpha):
    for stick in alpha_priors.sticks_figure(alpha, 0).data:
        assert sum(stick.x) == pytest.approx(1)
    assert np.isfinite(alpha_priors.triangle_figure(alpha, 0).data[1].x).all()


def test_the_growth_plot_counts_the_restaurant_beside_it():
    drawn = alpha_priors.growth_figure(80, 5, 3, capacity=200)
    [line] = drawn.select_traces({"name": "This restaurant"})
    assert line.y[-1] == len(set(prior_draws.arrivals(200, 5, 3).tables[:80]))


def test_the_posterior_closes_in_on_its_points():
    drawn = function_priors.functions_figure(Kernel(), 0, x=[0.0], y=[2.0], noise=0.01)
    curves = {trace.name: np.interp([0, 5], trace.x, trace.y) for trace in drawn.data}
    assert curves["Draw 1"][0] == pytest.approx(2, abs=0.05)
    assert curves["97.5%"] - curves["2.5%"] == pytest.approx([0.0392, 3.92], rel=0.01)


@pytest.mark.parametrize(
    "query",
    [
        "arrivals?alpha=0",
        "sticks?alpha=nan",
        "growth?alpha=1&guests=99999",
        "functions?x=1",
        "functions?x=inf&y=0",
        "composed-line?shape=round",
    ],
)
def test_bad_settings_are_refused(api, query):
    assert api.get(f"/ui/priors/{query}").status_code == 422
