"""Sparse Gaussian-process maps from one latent space to columns of data, and their variational bound."""

import math
from typing import NamedTuple

import gpytorch
import torch
from linear_operator.utils.cholesky import psd_safe_cholesky
from linear_operator.utils.errors import NanError, NotPSDError
from torch import Tensor

from dirichlens.errors import InputError
from dirichlens_torch.gp.expectations import expected_kernel, expected_products

# The data is scaled to unit variance. These limits keep the factorisations within float64 on data that is
# linear or free of noise, where the bound would drive the signal-to-noise ratio up for ever.
JITTER = 1e-6
LEAST_NOISE = 1e-3
_SIGNAL = (1e-6, 30.0)
_LENGTHSCALE = (1e-2, 1e4)


class FactorisationError(InputError):
    """A covariance matrix has no Cholesky factor. The message says which, why, and what to try."""


class Statistics(NamedTuple):
    """Sums over rows that hold all the bound needs. The features f are the whitened inducing covariances."""

    products: Tensor
    """Kernels x inducing x inducing: the sum of E f f'."""
    responses: Tensor
    """Kernels x inducing x columns: the sum of E f y'."""
    squares: Tensor
    """Columns: the sum of y squared."""

    def times(self, factor: float) -> "Statistics":
        return Statistics(*(factor * each for each in self))


class Terms(NamedTuple):
    """A column's bound under a kernel is `constant - misfit / 2`."""

    constant: Tensor
    """Kernels x 1."""
    misfit: Tensor
    """Kernels x columns. It scales with the square of a column's units."""
    coefficients: Tensor
    """Kernels x inducing x columns: the posterior mean of each column's weights on the features."""


class Mapping(gpytorch.Module):  # type: ignore[misc]
    """RBF kernels, each with its own relevance weights, signal and noise, on shared inducing points.

    The methods take `kernels`, the indices of those to work with.
    """

    def __init__(self, kernels: int, latent_dims: int, inducing: int) -> None:
        super().__init__()

        # On a log scale an unneeded dimension fades geometrically; under GPyTorch's softplus it would crawl.
        def above(least: float) -> gpytorch.constraints.GreaterThan:
            return gpytorch.constraints.GreaterThan(least, transform=torch.exp, inv_transform=torch.log)

        batch = torch.Size([kernels])
        self.correlation = gpytorch.kernels.RBFKernel(
            ard_num_dims=latent_dims, batch_shape=batch, lengthscale_constraint=above(0.0)
        )
        self.kernel = gpytorch.kernels.ScaleKernel(
            self.correlation, batch_shape=batch, outputscale_constraint=above(0.0)
        )
        self.likelihood = gpytorch.likelihoods.GaussianLikelihood(
            batch_shape=batch, noise_constraint=above(LEAST_NOISE)
        )
        self.inducing = torch.nn.Parameter(torch.zeros(inducing, latent_dims))
        self.double()

    @property
    def weights(self) -> Tensor:
        """Kernels x latent dimensions: the relevance weights, which are inverse squared lengthscales."""
        weights: Tensor = self.correlation.lengthscale[:, 0] ** -2
        return weights

    @property
    def noise(self) -> Tensor:
        """Each kernel's noise variance."""
        noise: Tensor = self.likelihood.noise[:, 0]
        return noise

    def keep_in_range(self) -> None:
        """Pull back the parameters that a step has pushed beyond their limits."""
        self.correlation.raw_lengthscale.data.clamp_(*map(math.log, _LENGTHSCALE))
        self.kernel.raw_outputscale.data.clamp_(*map(math.log, _SIGNAL))
        self.likelihood.raw_noise.data.clamp_(min=math.log(LEAST_NOISE / 100))

    def whitening(self, kernels: Tensor) -> Tensor:
        """The matrices that turn correlations with the inducing points into features."""
        identity = torch.eye(len(self.inducing)).to(self.inducing)
        correlation = self.correlation.forward(self.inducing, self.inducing)[kernels] + JITTER * identity
        factor = _factorise(correlation, "the inducing points' covariance")
        inverse: Tensor = torch.linalg.solve_triangular(factor, identity, upper=False)
        deviation: Tensor = self.kernel.outputscale[kernels, None, None].sqrt()
        return deviation * inverse

    def statistics(self, kernels: Tensor, mean: Tensor, variance: Tensor, values: Tensor) -> Statistics:
        """The sums over some rows, given their latent means and variances and their `values`."""
        latents = mean, variance, self.inducing, self.weights[kernels]
        whitening = self.whitening(kernels)
        return Statistics(
            whitening @ expected_products(*latents) @ whitening.mT,
            whitening @ (expected_kernel(*latents).mT @ values),
            values.square().sum(0),
        )

    def terms(self, kernels: Tensor, rows: int, seen: Statistics, believed: Statistics) -> Terms:
        """E log p(y | f) - KL(q(u) || p(u)) on the `seen` sums, with q(u) at its optimum for `believed` ones.

        Where the two are the same this is Titsias's collapsed bound. The gradient is too, although none flows
        through q(u), since the bound is flat in q(u) at its optimum.
        """
        noise, signal = self.noise[kernels, None], self.kernel.outputscale[kernels, None]
        identity = torch.eye(len(self.inducing)).to(self.inducing)
        with torch.no_grad():
            precision = identity + believed.products / noise[..., None]
            factor = _factorise(precision, "the inducing values' posterior precision")
            covariance = torch.cholesky_inverse(factor)
            coefficients = covariance @ believed.responses / noise[..., None]
            spread = covariance.diagonal(dim1=1, dim2=2) - 1 + 2 * factor.diagonal(dim1=1, dim2=2).log()
        residual = seen.squares + (coefficients * (seen.products @ coefficients - 2 * seen.responses)).sum(1)
        unexplained = rows * signal - (seen.products * (identity - covariance)).sum((1, 2))[:, None]
        constant = rows * (2 * math.pi * noise).log() + unexplained / noise + spread.sum(1, keepdim=True)
        return Terms(constant / -2, residual / noise + coefficients.square().sum(1), coefficients)


def _factorise(matrix: Tensor, name: str) -> Tensor:
    try:
        factor: Tensor = psd_safe_cholesky(matrix, jitter=JITTER, max_tries=5)
    except NanError as error:
        raise FactorisationError(
            f"{name} could not be factorised, because the fit diverged and left values that are not numbers. "
            "Look for extreme outliers among the rows, or try another seed."
        ) from error
    except NotPSDError as error:
        raise FactorisationError(
            f"{name} could not be factorised, because it is not positive definite even with jitter added. "
            "The inducing points have probably collapsed onto each other: try fewer of them."
        ) from error
    return factor
