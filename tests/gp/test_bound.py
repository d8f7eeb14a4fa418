"""The fast bound against slow, obvious twins."""

import itertools

import numpy as np
import pytest
import torch
from scipy import integrate, special, stats

from dirichlens import InputError
from dirichlens.gp.options import LatentOptions
from dirichlens.gp.sticks import allocate, allocation_terms, close_one
from dirichlens_torch.gp import expectations
from dirichlens_torch.gp.latent import ViewsRestart
from dirichlens_torch.gp.mapping import JITTER, Statistics


def model(seed, widths=(3, 2), rows=14, inducing=5, batch=32):
    """Two views at random parameters."""
    random = np.random.default_rng(seed)

    def drawn(low, high, like):
        return torch.from_numpy(random.uniform(low, high, like.shape))

    options = LatentOptions(latent_dims=2, inducing=inducing, batch=batch)
    made = ViewsRestart(torch.from_numpy(random.normal(size=(rows, sum(widths)))), list(widths), options, 0)
    made.mean.copy_(drawn(-2, 2, made.mean))
    made.log_variance.copy_(drawn(-3, 0, made.mean))
    for parameter in made.mapping.parameters():
        parameter.data.copy_(drawn(-1, 1, parameter))
    return made


def views_of(made):
    """Each view's values, relevance weights, signal variance and noise."""
    mapping = made.mapping
    kernels = (
        each.numpy(force=True) for each in (mapping.weights, mapping.kernel.outputscale, mapping.noise)
    )
    return zip(np.split(made.values.numpy(), [3], axis=1), *kernels, strict=True)


def rbf(left, right, weights):
    return np.exp(-(weights * (left[:, None] - right[None]) ** 2).sum(axis=2) / 2)


def slow_bound(made):
    """Titsias and Lawrence's bound as they write it, with the expectations by Gauss-Hermite quadrature."""
    nodes, masses = np.polynomial.hermite_e.hermegauss(70)
    grid, mass = np.array(list(itertools.product(nodes, nodes))), np.outer(masses, masses).ravel() / 2 / np.pi
    means, variances = made.mean.numpy(force=True), made.log_variance.exp().numpy(force=True)
    inducing, rows = made.mapping.inducing.numpy(force=True), len(means)
    total = -(means**2 + variances - np.log(variances) - 1).sum() / 2
    for values, weights, signal, noise in views_of(made):
        psi1, psi2 = [], 0
        for mean, variance in zip(means, variances, strict=True):
            cross = signal * rbf(mean + np.sqrt(variance) * grid, inducing, weights)
            psi1.append(mass @ cross)
            psi2 += cross.T @ (mass[:, None] * cross)
        prior = signal * (rbf(inducing, inducing, weights) + JITTER * np.eye(len(inducing)))
        posterior = psi2 / noise + prior
        precision = np.eye(rows) / noise - psi1 @ np.linalg.inv(posterior) @ np.transpose(psi1) / noise**2
        for column in values.T:
            total += (
                np.log(np.linalg.det(prior) / np.linalg.det(posterior)) - column @ precision @ column
            ) / 2
            total -= rows * np.log(2 * np.pi * noise) / 2
            total -= (rows * signal - np.trace(np.linalg.solve(prior, psi2))) / noise / 2
    return total


def data_terms(made, variance):
    sums = made.mapping.statistics(made.kernels, made.mean, variance, made.values)
    believed = Statistics(*(each.detach() for each in sums))
    return made.likelihood(made.mapping.terms(made.kernels, len(made.mean), sums, believed), len(made.mean))


def exact_likelihood(made):
    latents = made.mean.numpy()
    return sum(
        stats.multivariate_normal(cov=signal * rbf(latents, latents, weights) + noise * np.eye(len(latents)))
        .logpdf(values.T)
        .sum()
        for values, weights, signal, noise in views_of(made)
    )


@pytest.mark.parametrize(("seed", "rows"), [(0, 14), (1, 14), (2, 70)])
def test_the_bound_equals_its_slow_twin(seed, rows, monkeypatch):
    monkeypatch.setattr(expectations, "_BLOCK", 60)
    made = model(seed, rows=rows)
    assert rows * made.evaluate()[0] == pytest.approx(slow_bound(made), rel=1e-7)


def test_the_gradient_is_that_of_the_collapsed_bound(monkeypatch):
    monkeypatch.setattr(expectations, "_BLOCK", 60)
    made = model(3)
    variance = made.log_variance.exp().requires_grad_()
    made.mean = made.mean.clone().requires_grad_()
    # gradcheck perturbs these in place, and so moves the optimal q(u) that the gradient holds fixed.
    parameters = [made.mean, variance, *made.mapping.parameters()]
    assert torch.autograd.gradcheck(lambda *_: data_terms(made, variance), parameters, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_at_fixed_latents_the_bound_never_exceeds_the_exact_likelihood(seed):
    made = model(seed, inducing=2 + seed % 13)
    assert data_terms(made, torch.zeros_like(made.mean)).item() <= exact_likelihood(made)


def test_the_bound_is_tight_with_an_inducing_point_at_every_latent():
    made = model(0, inducing=14)
    made.mapping.inducing.data.copy_(made.mean)
    assert 0 <= exact_likelihood(made) - data_terms(made, torch.zeros_like(made.mean)).item() < 1e-3


def test_minibatches_average_to_the_whole_bound():
    made = model(4, rows=30)
    mapping, columns = made.mapping, (made.mean, made.log_variance.exp(), made.values)
    whole = mapping.statistics(made.kernels, *columns)
    batches = (mapping.statistics(made.kernels, *(each[start::3] for each in columns)) for start in range(3))
    bounds = [made.likelihood(mapping.terms(made.kernels, 30, each.times(3), whole), 30) for each in batches]
    assert (sum(bounds) / 3).item() == pytest.approx(data_terms(made, columns[1]).item())


def test_a_matrix_that_is_not_positive_definite_is_reported():
    made = model(0)
    sums = made.mapping.statistics(made.kernels, made.mean, made.log_variance.exp(), made.values)
    with pytest.warns(RuntimeWarning), pytest.raises(InputError, match=r"precision .* not positive definite"):
        made.mapping.terms(made.kernels, 14, sums, sums.times(-100))


def test_a_certain_seating_has_its_stick_breaking_probability():
    def stick(taken, later):
        return integrate.quad(lambda v: v**taken * (1 - v) ** later * stats.beta(1, 1.7).pdf(v), 0, 1)[0]

    shares = np.eye(3)[[0, 1, 1, 1, 2, 2]].T
    assert allocation_terms(shares, 1.7) == pytest.approx(np.log(stick(3, 3) * stick(2, 1) * stick(1, 0)))


def test_reallocateing_climbs_and_stays_below_the_enumerated_evidence():
    evidence = np.random.default_rng(0).normal(0, 2, (3, 6))
    sizes, bounds = np.array([3.0, 2, 1]), []
    for _ in range(10):
        allocation = allocate(evidence, sizes, 1.0)
        sizes = allocation.shares.sum(axis=1)
        bounds.append(allocation.bound)
    assert (np.diff(bounds) > -1e-9).all()

    ordered, joint = evidence[np.argsort(-sizes)], []
    for components in itertools.product(range(3), repeat=6):
        counts = np.bincount(components, minlength=3)
        joint.append(
            ordered[components, range(6)].sum() + special.betaln(1 + counts, 7 - counts.cumsum()).sum()
        )
    assert special.logsumexp(joint) - 2 < bounds[-1] <= special.logsumexp(joint)


def test_a_table_closes_only_if_another_serves_its_units():
    evidence = np.repeat([[0.0, -0.2, -30], [-0.2, 0, -30], [-30, -30, 0]], 5, axis=1)
    kept, allocation = close_one(evidence, allocate(evidence, np.full(3, 5.0), 1), 1, np.ones(3))
    assert len(kept) == 2
    assert 2 in kept
    assert close_one(evidence[kept], allocation, 1, np.ones(2))[0].tolist() == [0, 1]
