"""y_d = g_d(f_d(a_d(x))) + noise, with the f_d integrated out for each draw of everything else.

f_d is a level, plus a source that the curves share, plus a slow source of its own. The shared source is
summarised at inducing points, as in Titsias's bound. That makes f_d linear in some weights, and with g_d
linearised about their best value they integrate in closed form.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dirichlens.gp.alignment.curves import Curve
from dirichlens_torch.gp.alignment import priors

_KERNEL = priors.ConvolutionKernel()
LEVEL = 0.5
"""The prior's standard deviation for a curve's level."""
_JITTER = 1e-7
_LEAST_NOISE = 0.005
_OWN = 1 + priors.PRIVATE_FEATURES


class Source(NamedTuple):
    """The shared source's inducing inputs, and the matrix that whitens covariances with them."""

    inputs: Tensor
    whitening: Tensor


class Conditional(NamedTuple):
    """For each draw of the parameters: its evidence, and the Gaussian posterior of the weights."""

    evidence: Tensor
    mean: Tensor
    factor: Tensor
    """The Cholesky factor of the precision."""
    source: Source


class Model:
    """Some of the `curves`, by number. Parameters are draws x `size`: the source's, then each curve's."""

    def __init__(self, curves: Sequence[Curve], members: Sequence[int], inducing: int) -> None:
        self.members = list(members)
        self.data = {d: [torch.tensor(part) for part in curves[d].standardised()] for d in members}
        self._private = {d: priors.private_features(x) for d, (x, _, _) in self.data.items()}
        # Short curves cannot resolve more than this, and the bound says so if they could.
        self.inducing = min(inducing, 6 + max(len(curve.x) for curve in curves))
        self.blocks, self.size = {}, priors.COMMON
        for d in members:
            width = priors.OF_OTHERS if d else priors.OF_REFERENCE
            self.blocks[d], self.size = slice(self.size, self.size + width), self.size + width

    def aligned(self, theta: Tensor, d: int, x: Tensor) -> Tensor:
        return priors.align(theta[:, self.blocks[d]], x) if d else x.expand(len(theta), -1)

    def warped(self, theta: Tensor, d: int, f: Tensor) -> tuple[Tensor, Tensor]:
        return priors.warp(theta[:, self.blocks[d]], f) if d else (f, torch.ones_like(f))

    def width(self, theta: Tensor, d: int) -> Tensor:
        return 0.15 * torch.exp(0.8 * theta[:, :1] + 0.1 * self._own(theta, d, priors.SMOOTHING))

    def signal(self, theta: Tensor, d: int) -> Tensor:
        return torch.exp(0.6 * theta[:, 1:2] + 0.25 * self._own(theta, d, priors.SIGNAL))

    def private(self, theta: Tensor, d: int) -> Tensor:
        return 0.05 * torch.exp(1.3 * self._own(theta, d, priors.PRIVATE))

    def noise(self, theta: Tensor, d: int) -> Tensor:
        """The variance of the scatter beyond the points' stated errors."""
        return _LEAST_NOISE**2 + (0.15 * torch.exp(1.2 * self._own(theta, d, priors.NOISE))) ** 2

    def level(self, d: int) -> int:
        """Which weight is the curve's level. The shared source's weights come first."""
        return self.inducing + _OWN * self.members.index(d)

    def _own(self, theta: Tensor, d: int, which: int) -> Tensor:
        return theta[:, self.blocks[d].start + which, None]

    def _source(self, theta: Tensor, places: Sequence[Tensor]) -> Source:
        """Inducing points that span the aligned curves, on the source as the narrowest smoothing sees it."""
        ends = torch.cat([each[:, [0, -1]] for each in places], 1)
        grid = torch.linspace(0, 1, self.inducing, dtype=torch.float64)
        spread = ends.amin(1, keepdim=True).lerp(ends.amax(1, keepdim=True), grid)
        inputs = _inputs(spread, torch.stack([self.width(theta, d) for d in self.members]).amin(0))
        identity = torch.eye(self.inducing, dtype=torch.float64)
        factor = torch.linalg.cholesky_ex(_KERNEL.forward(inputs, inputs) + _JITTER * identity).L
        return Source(inputs, torch.linalg.solve_triangular(factor, identity, upper=False).mT)

    def features(
        self, theta: Tensor, source: Source, d: int, place: Tensor, private: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Draws x points x the curve's `weights`, and the variance of f_d that the features leave out."""
        shared = _KERNEL.forward(_inputs(place, self.width(theta, d)), source.inputs) @ source.whitening
        signal, own = self.signal(theta, d), self.private(theta, d)
        parts = signal[..., None] * shared, torch.full_like(place, LEVEL)[..., None], own[..., None] * private
        return torch.cat(parts, 2), signal**2 * (1 - shared.square().sum(2)).clamp(min=0)

    def weights(self, d: int) -> Tensor:
        """The indices of those that curve `d` depends on."""
        return torch.cat([torch.arange(self.inducing), self.level(d) + torch.arange(_OWN)])

    def condition(self, theta: Tensor) -> Conditional:
        places = {d: self.aligned(theta, d, x) for d, (x, _, _) in self.data.items()}
        source = self._source(theta, list(places.values()))
        features = {d: self.features(theta, source, d, places[d], self._private[d]) for d in self.members}
        with torch.no_grad():
            about = {d: self._unwarped(theta, d) for d in self.members}
            if any(self.members):
                # Linearised at noisy values, a warping could gain evidence by bending around the noise.
                mean = self._linearised(theta, features, about)[1]
                about = {d: (features[d][0] @ mean[:, self.weights(d)])[..., 0] for d in self.members}
        return Conditional(*self._linearised(theta, features, about), source)

    def _unwarped(self, theta: Tensor, d: int) -> Tensor:
        """Roughly the f that the warping takes to each value, by one Newton step."""
        y = self.data[d][1].expand(len(theta), -1)
        value, slope = self.warped(theta, d, y)
        return y + (y - value) / slope

    def _linearised(
        self, theta: Tensor, features: dict[int, tuple[Tensor, Tensor]], about: dict[int, Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        identity = torch.eye(self.inducing + _OWN * len(self.members), dtype=torch.float64)
        precision, pull, misfit = identity, identity.new_zeros(1, 1), identity.new_zeros(1)
        for d, (_, y, error) in self.data.items():
            (phi, left_out), (value, slope) = features[d], self.warped(theta, d, about[d])
            variance = self.noise(theta, d) + error**2
            target, gain = (y - value + slope * about[d]) * variance.rsqrt(), slope * variance.rsqrt()
            design, spread = phi * gain[..., None], identity[self.weights(d)]
            precision = precision + spread.mT @ (design.mT @ design) @ spread
            pull = pull + (target[:, None] @ design @ spread).mT
            misfit = misfit + (target**2 + gain**2 * left_out + torch.log(2 * math.pi * variance)).sum(1)
        factor, failed = torch.linalg.cholesky_ex(precision)
        half = torch.linalg.solve_triangular(factor, pull, upper=False)
        evidence = (half.square().sum((1, 2)) - misfit) / 2 - factor.diagonal(dim1=1, dim2=2).log().sum(1)
        mean = torch.linalg.solve_triangular(factor.mT, half, upper=True)
        return evidence.masked_fill(failed > 0, -math.inf), mean, factor


def _inputs(place: Tensor, width: Tensor) -> Tensor:
    return torch.stack([place, width.expand_as(place)], 2)
