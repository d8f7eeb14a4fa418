"""What draws from a fitted posterior say: evidence, predictions, warpings, and whether a curve turns."""

import math

import numpy as np
import torch
from torch import Tensor

from dirichlens_torch.gp.alignment import priors
from dirichlens_torch.gp.alignment.model import LEVEL, Conditional, Model
from dirichlens_torch.gp.alignment.posterior import Posteriors, bounded, mirrored

_AT_ONCE = 16
# A curve turns if, in this share of the draws, it both rises and falls by this share of its range.
_SURELY, _TURN = 0.95, 0.1


def parameters(q: Posteriors, restart: int, count: int, random: np.random.Generator) -> Tensor:
    noise = mirrored(random, -(-count // 2), q.mean.shape[1])[:count]
    return bounded(q.mean[restart] + noise @ q.root[restart].mT)


def evidence(
    model: Model, q: Posteriors, restart: int, kept: list[int], count: int, random: np.random.Generator
) -> float:
    """log p(y) by importance sampling from q. `kept` are those of q's parameters that `model` has."""
    proposal = q.marginal(restart, kept)
    theta = proposal.rsample(base_samples=mirrored(random, count // 2, len(kept)))
    likelihood = torch.cat([model.condition(part).evidence for part in bounded(theta).split(_AT_ONCE)])
    prior = -(theta.square() + math.log(2 * math.pi)).sum(1) / 2
    weights = (likelihood + prior - proposal.log_prob(theta)).nan_to_num(-math.inf)
    return float(weights.logsumexp(0)) - math.log(len(theta))


class Draws:
    """Parameters, each with the posterior of the weights that goes with it."""

    def __init__(self, model: Model, theta: Tensor) -> None:
        self._model = model
        self._parts = [(part, model.condition(part)) for part in theta.split(_AT_ONCE)]

    def _features(self, theta: Tensor, given: Conditional, d: int, x: Tensor) -> tuple[Tensor, Tensor]:
        place = self._model.aligned(theta, d, x)
        return self._model.features(theta, given.source, d, place, priors.private_features(x))

    def moments(self, d: int, x: Tensor) -> Tensor:
        """E y and E y^2 at `x`, over the alignment, the source, the warping and the unexplained scatter."""
        nodes, weights = map(torch.tensor, np.polynomial.hermite_e.hermegauss(5))
        found, own = [], self._model.weights(d)
        for theta, given in self._parts:
            phi, left_out = self._features(theta, given, d, x)
            covariance = torch.cholesky_inverse(given.factor)[:, own][:, :, own]
            variance = ((phi @ covariance) * phi).sum(2).clamp(min=0) + left_out
            f = phi @ given.mean[:, own] + variance.sqrt()[..., None] * nodes
            y = self._model.warped(theta, d, f.flatten(1))[0].view(f.shape)
            squares = y**2 + self._model.noise(theta, d)[..., None]
            found.append(torch.stack([y, squares]) @ weights / weights.sum())
        return torch.cat(found, 1).mean(1)

    def _weights(self, given: Conditional, random: np.random.Generator) -> Tensor:
        """Draws x weights x several."""
        noise = torch.tensor(random.standard_normal((*given.mean.shape[:2], 8)))
        weights: Tensor = given.mean + torch.linalg.solve_triangular(given.factor.mT, noise, upper=True)
        return weights

    def warpings(self, d: int, values: Tensor, random: np.random.Generator) -> Tensor:
        """Draws x values: curve `d`'s value where the shared source gives the reference these."""
        model, found = self._model, []
        for theta, given in self._parts:
            levels = LEVEL * self._weights(given, random)[..., None]
            ratio = (model.signal(theta, d) / model.signal(theta, 0))[..., None]
            f = levels[:, model.level(d)] + ratio * (values - levels[:, model.level(0)])
            found.append(model.warped(theta, d, f.flatten(1))[0].reshape(-1, len(values)))
        return torch.cat(found)

    def turns(self, d: int, random: np.random.Generator) -> bool:
        """Whether the curve surely has a peak or a trough: a landmark that no warping can move."""
        turning = []
        for theta, given in self._parts:
            phi = self._features(theta, given, d, self._model.data[d][0])[0]
            f = (phi @ self._weights(given, random)[:, self._model.weights(d)]).mT
            y = self._model.warped(theta, d, f.flatten(1))[0].view(f.shape).flatten(0, 1)
            rise, fall = (y - y.cummin(1).values).amax(1), (y.cummax(1).values - y).amax(1)
            turning.append(rise.minimum(fall) > _TURN * rise.maximum(fall))
        return bool(torch.cat(turning).double().mean() >= _SURELY)

    def misses_detail(self, d: int) -> bool:
        """Whether neighbouring points stray from the fit together, as noise would not."""
        x, y, error = self._model.data[d]
        residual = y - self.moments(d, x)[0]
        together = residual[1:] @ residual[:-1] / (residual @ residual)
        return bool(together > max(0.5, 3 / len(x) ** 0.5) and residual.std() > 0.1 + error.mean())
