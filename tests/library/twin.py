"""The model written out slowly, from its formulas, in the user's units. It uses no library code."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import integrate, special, stats

SIX = np.array([(0, 0), (0.4, 0.1), (0.1, 0.6), (2, 2.2), (2.5, 1.9), (4, -1)])


@dataclass
class Twin:
    X: np.ndarray
    diagonal: bool = False
    kappa: float = 0.01
    extra_df: float = 2.0

    def __post_init__(self):
        rows, dims = self.X.shape
        self.mean = self.X.mean(axis=0)
        self.S0 = np.diag(self.X.var(axis=0)) / np.log(1 + rows) ** (2 / dims)
        # Diagonal covariance is the same model on each column alone.
        self.blocks = [[column] for column in range(dims)] if self.diagonal else [list(range(dims))]

    def posterior(self, rows, block):
        points, n = self.X[rows][:, block], len(rows)
        prior_mean, kappa = self.mean[block], self.kappa + n
        average = points.mean(axis=0) if n else prior_mean
        scatter = (points - average).T @ (points - average)
        shift = np.outer(average - prior_mean, average - prior_mean)
        S = self.S0[np.ix_(block, block)] + scatter + self.kappa * n / kappa * shift
        return (self.kappa * prior_mean + n * average) / kappa, S, kappa, len(block) + self.extra_df + n

    def log_predictive(self, rows, Y):
        total = 0.0
        for block in self.blocks:
            mean, S, kappa, nu = self.posterior(rows, block)
            df = nu - len(block) + 1
            total += stats.multivariate_t(mean, S * (kappa + 1) / (kappa * df), df).logpdf(Y[..., block])
        return total

    def log_marginal(self, rows):
        total = 0.0
        for block in self.blocks:
            dims = len(block)
            for sign, (_, S, kappa, nu) in (
                (1, self.posterior(rows, block)),
                (-1, self.posterior([], block)),
            ):
                log_det = np.linalg.slogdet(S)[1]
                total += sign * (
                    special.multigammaln(nu / 2, dims) - (nu * log_det + dims * np.log(kappa)) / 2
                )
            total -= len(rows) * dims / 2 * np.log(np.pi)
        return total

    def log_joint(self, labels, alpha=1.0):
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        prior = sum(np.log(alpha) + special.gammaln(len(group)) for group in groups)
        normaliser = special.gammaln(alpha) - special.gammaln(alpha + len(labels))
        return prior + normaliser + sum(self.log_marginal(group) for group in groups)

    def sweep(self, labels, alpha, order, uniforms):
        """Lay each row's uniform along its own component, the others from the oldest, and a new one."""
        labels, unused, self.moved = labels.copy(), labels.max() + 1, 0
        for row, uniform in zip(order, uniforms, strict=True):
            own, labels[row] = labels[row], -1
            choices = [own, *(label for label in np.unique(labels) if label not in (-1, own))]
            if own in labels:
                choices.append(unused)
            groups = [np.flatnonzero(labels == choice) for choice in choices]
            gains = [self.log_marginal([*group, row]) - self.log_marginal(group) for group in groups]
            weights = special.softmax(np.log([len(group) or alpha for group in groups]) + gains)
            labels[row] = choices[np.searchsorted(np.cumsum(weights), uniform)]
            unused += labels[row] == unused
            self.moved += labels[row] != own
        return np.unique(labels, return_inverse=True)[1]

    def enumerate(self):
        """Every partition with its probability, alpha ~ Gamma(1, 1) integrated out, and E[alpha]."""
        rows = len(self.X)

        def moment(components, power):
            def integrand(alpha):
                log_ratio = special.gammaln(alpha) - special.gammaln(alpha + rows) + special.gammaln(1 + rows)
                return alpha ** (components + power) * np.exp(log_ratio - alpha)

            return integrate.quad(integrand, 0, np.inf)[0]

        moments = np.array([[moment(k, power) for power in (0, 1)] for k in range(1, rows + 1)])
        every = partitions(rows)
        counts = np.max(every, axis=1)
        joints = np.array([self.log_joint(np.array(labels)) for labels in every])
        probabilities = special.softmax(joints + np.log(moments[counts, 0]))
        return dict(zip(every, probabilities, strict=True)), probabilities @ (moments[:, 1] / moments[:, 0])[
            counts
        ]


def enumerate_learned(X, diagonal, alpha=None):
    """Two columns' partitions under the learned prior, integrated by quasi-Monte Carlo over its own prior.

    Also the posterior means of the logarithms of nu0 - D, kappa0 and each column's typical variance.
    """
    uniforms = stats.qmc.Sobol(4, rng=0).random(2**15).T
    extra, kappa = 2 * (1e6 / 2) ** uniforms[0], 1e-6 ** uniforms[1]
    typical = stats.gamma(0.5, scale=2).ppf(uniforms[2:]).T
    blocks = [[0], [1]] if diagonal else [[0, 1]]
    points, nu = (X - X.mean(axis=0)) / X.std(axis=0), extra + len(blocks[0])

    @cache
    def log_marginal(rows):
        total, n = 0.0, len(rows)
        for block in blocks:
            own, dims = points[list(rows)][:, block], len(block)
            mean, S0 = own.mean(axis=0), np.eye(dims) * (nu[:, None] * typical[:, block])[:, None]
            pull = (kappa * n / (kappa + n))[:, None, None] * np.outer(mean, mean)
            S = S0 + (own - mean).T @ (own - mean) + pull
            total += special.multigammaln((nu + n) / 2, dims) - special.multigammaln(nu / 2, dims)
            total += (nu * np.linalg.slogdet(S0)[1] - (nu + n) * np.linalg.slogdet(S)[1]) / 2
            total += dims / 2 * np.log(kappa / (kappa + n))
        return total + special.gammaln(n)

    @cache
    def log_seating(components):
        if alpha:
            return components * np.log(alpha)
        rising = np.arange(1, len(X))
        return np.log(
            integrate.quad(lambda a: a ** (components - 1.8) / np.exp(a) / np.prod(a + rising), 0, 50)[0]
        )

    every = partitions(len(X))
    joints = [
        log_seating(max(labels) + 1)
        + sum(log_marginal(tuple(np.flatnonzero(np.equal(labels, k)))) for k in range(max(labels) + 1))
        for labels in every
    ]
    weights = special.softmax(joints)
    means = weights.sum(axis=0) @ np.log(np.c_[extra, kappa, typical])
    return dict(zip(every, weights.sum(axis=1), strict=True)), means


def partitions(rows):
    found = [(0,)]
    for _ in range(rows - 1):
        found = [(*labels, label) for labels in found for label in range(max(labels) + 2)]
    return found


def canonical(labels):
    """Labels numbered by first appearance."""
    names = {}
    return tuple(names.setdefault(label, len(names)) for label in labels.tolist())


def blobs(seed, rows, dims, centres=4, distance=3.0):
    """Correlated Gaussian clusters, and their labels."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(centres, size=rows)
    shapes = np.eye(dims) + rng.normal(size=(centres, dims, dims)) * 0.5 / np.sqrt(dims)
    noise = np.einsum("nij,nj->ni", shapes[labels], rng.normal(size=(rows, dims)))
    return distance * rng.normal(size=(centres, dims))[labels] + noise, labels
