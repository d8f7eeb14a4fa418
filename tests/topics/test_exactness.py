"""The sampler against a posterior that is small enough to enumerate."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import sparse, special, stats

from dirichlens.topics.chain import TopicChain, tokens_of
from dirichlens.topics.priors import SPREAD, Priors

VIEWS = [np.array([[1, 1], [1, 0]]), np.array([[0, 1, 0], [0, 1, 0]])]
TOKENS = [(0, 0, 0), (0, 0, 1), (0, 1, 1), (1, 0, 0), (1, 1, 1)]
"""Document, view and word."""
PRIORS = Priors(0.4, np.array([[0.7, 0.3, 1.5, 0.6], [0.2, 0.5, 0.8, 2.0]]))


def factors(topics, shared, count, flat):
    """p(words, topics), token by token as the model tells it, in factors that share no concentration."""
    seen, found = Counter(), [1.0] * 7

    def draw(factor, urn, ball, prior, total):
        found[factor] = found[factor] * (seen[urn, ball] + prior) / (seen[urn] + total)
        seen.update([urn, (urn, ball)])

    for (d, v, w), k in zip(TOKENS, topics, strict=True):
        a, b, i_s, i_p = flat[1 + 4 * v : 5 + 4 * v]
        if shared:
            draw(3 + 3 * v, ("role", d, v), k < shared, i_s if k < shared else i_p, i_s + i_p)
        if k < shared:
            draw(0, ("shared", d), k, flat[0], shared * flat[0])
        else:
            draw(1 + 3 * v, ("private", d, v), k, a, (count - shared) * a)
        draw(2 + 3 * v, ("word", v, k), w, b, VIEWS[v].shape[1] * b)
    return found


def chain_at(topics, shared, count):
    return TopicChain(tokens_of(list(map(sparse.csr_array, VIEWS))), np.array(topics), shared, count, PRIORS)


def assert_means(draws, expected):
    """Within the error that the batches' means show, and that independent draws would have."""
    batches = np.reshape(draws, (40, -1, len(expected))).mean(axis=1)
    error = np.sqrt(np.maximum(batches.var(axis=0, ddof=1) / 40, np.abs(expected) / len(draws)))
    assert np.abs((batches.mean(axis=0) - expected) / error).max() < 4.5


@pytest.mark.parametrize(("shared", "count"), [(2, 4), (0, 3)])
def test_the_log_joint_is_the_models(shared, count):
    for topics in np.random.default_rng(0).integers(count, size=(20, 5)):
        found = chain_at(topics, shared, count).urns().log_probabilities(PRIORS.flat)
        np.testing.assert_allclose(found, np.log(factors(topics, shared, count, PRIORS.flat)), atol=1e-10)


@pytest.mark.parametrize(("shared", "count"), [(2, 4), (1, 3), (0, 3)])
def test_sweeps_visit_each_assignment_as_often_as_the_posterior_says(shared, count):
    states = list(itertools.product(range(count), repeat=5))
    exact = np.array([np.prod(factors(each, shared, count, PRIORS.flat)) for each in states])
    chain, rng, visits = chain_at(states[0], shared, count), np.random.default_rng(0), Counter()
    for _ in range(30_000):
        for _ in range(3):
            chain.sweep(rng)
        visits[tuple(chain.topics.tolist())] += 1
    assert stats.chisquare([visits[each] for each in states], 30_000 * exact / exact.sum()).pvalue > 1e-3
    for kept, counted in zip(chain.counts, chain_at(chain.topics, shared, count).counts, strict=True):
        np.testing.assert_array_equal(kept, counted)


@pytest.mark.parametrize(("shared", "count"), [(3, 16), (11, 17), (16, 24), (9, 35)])
def test_a_token_gets_each_of_many_topics_for_the_right_share_of_the_lots(shared, count):
    """Many topics are drawn with vectors, and are too many to enumerate."""
    start, lots = [count - 1, 1, 1, count - 1, 2], (np.arange(2000) + 0.5) / 2000
    exact = np.array([np.prod(factors([k, *start[1:]], shared, count, PRIORS.flat)) for k in range(count)])

    class Lot(float):
        def random(self, size):
            return np.full(size, self)

    def drawn(lot):
        (chain := chain_at(start, shared, count)).sweep(Lot(lot))
        return chain.topics[0]

    found = np.bincount(list(map(drawn, lots)), minlength=count) / len(lots)
    np.testing.assert_allclose(found, exact / exact.sum(), atol=1 / len(lots))
    assert max(drawn(0), drawn(1 - 2**-53)) < count


def test_topics_and_priors_together_follow_the_posterior():
    nodes, weights = special.roots_hermitenorm(16)
    weights, centre = np.outer(weights, weights) / weights.sum() ** 2, np.log(Priors.usual(2).flat)
    # Only i_s and i_p meet in a factor, so two axes integrate all nine concentrations out.
    logs = [SPREAD * (nodes if at in (4, 8) else nodes[:, None]) for at in range(9)]
    grid, urns = (
        [np.exp(mean + each) for mean, each in zip(centre, logs, strict=True)],
        [0, 1, 2, 3, 3, 4, 5, 6, 6],
    )

    def events(topics):
        return [*(k < 2 for k in topics), *(a == b for a, b in itertools.combinations(topics, 2))]

    chances, values = [], []
    for topics in itertools.product(range(4), repeat=5):
        parts = [weights * each for each in factors(topics, 2, 4, grid)]
        chances.append(np.prod([each.sum() for each in parts]))
        means = [(parts[urn] * each).sum() / parts[urn].sum() for urn, each in zip(urns, logs, strict=True)]
        values.append([*events(topics), *means])

    chain, rng, draws = chain_at([0] * 5, 2, 4), np.random.default_rng(0), []
    for _ in range(10_000):
        chain.sweep(rng)
        chain.priors = chain.urns().draw(chain.priors, rng)
        draws.append([*events(chain.topics), *np.log(chain.priors.flat) - centre])
    assert_means(draws, np.average(values, axis=0, weights=chances))
    assert np.std(draws, axis=0)[-9:] == pytest.approx(SPREAD, rel=0.25)


def test_priors_that_the_counts_pin_down_are_found():
    """Five tokens hardly move the priors, so this is where a wrong acceptance would show."""
    rng, lengths = np.random.default_rng(0), np.full(400, 30)
    in_shared = rng.binomial(lengths, rng.beta(6, 2, 400))
    topics = np.concatenate([np.arange(30) >= each for each in in_shared])
    chain = TopicChain(tokens_of([sparse.csr_array(lengths[:, None])]), topics, 1, 2, Priors.usual(1))
    axis = np.linspace(0, 3, 120)
    i_s, i_p = np.exp(np.meshgrid(axis, axis, indexing="ij"))
    density = sum(stats.betabinom.logpmf(n, 30, i_s, i_p) * times for n, times in Counter(in_shared).items())
    density = special.softmax(density - (np.log(i_s) ** 2 + np.log(i_p) ** 2) / (2 * SPREAD**2))
    urns, draws = chain.urns(), []
    for _ in range(2200):
        chain.priors = urns.draw(chain.priors, rng)
        draws.append(np.log(chain.priors.of_views[0, 2:]))
    exact = [density.sum(axis=at) for at in (1, 0)]
    means = np.array([each @ axis for each in exact])
    assert np.mean(draws[200:], axis=0) == pytest.approx(means, abs=0.02)
    spreads = np.sqrt([each @ axis**2 for each in exact] - means**2)
    assert np.std(draws[200:], axis=0) == pytest.approx(spreads, rel=0.12)
