"""Where the restarts begin. The bound has an optimum for every way of pairing the curves' peaks."""

import numpy as np
import torch
from torch import Tensor

from dirichlens.arrays import Floats
from dirichlens_torch.gp.alignment import priors
from dirichlens_torch.gp.alignment.model import Model
from dirichlens_torch.gp.alignment.posterior import Posteriors, joint_density

_POINTS, _MAPS, _KEPT, _CHILDREN, _ROUNDS = 60, 1500, 24, 8, 20
_NUDGE = 1e-3
# A rival lies this share of the range from the best map, and scores within this many nats of it.
_APART, _CLOSE = 0.1, 15
_SEARCHED = slice(priors.START, priors.PACE.stop)


def begin(model: Model, randoms: list[np.random.Generator]) -> Posteriors:
    """A first posterior for each of the `randoms`, which search on their own."""
    means = []
    for restart, random in enumerate(randoms):
        mean = torch.zeros(model.size, dtype=torch.float64)
        for d in model.members[1:]:
            mean[model.blocks[d]][_SEARCHED] = _best_map(model, d, random, rival=restart % 3 == 2)[_SEARCHED]
        means.append(_best_scales(model, mean))
    return Posteriors(torch.stack(means), torch.stack([_spread(model, mean) for mean in means]))


def _spread(model: Model, mean: Tensor) -> Tensor:
    """A root of the covariance that the curvature at `mean` suggests, and no wider than the prior."""
    nudges = _NUDGE * torch.eye(model.size + 1, model.size, dtype=torch.float64)
    gradients = torch.cat([joint_density(model, part)[1] for part in (mean + nudges).split(8)])
    curvature = ((gradients[:-1] - gradients[-1]) / _NUDGE).nan_to_num(0, 0, 0)
    values, vectors = torch.linalg.eigh((curvature + curvature.mT) / 2)
    root: Tensor = (vectors * values.abs().clamp(min=2).rsqrt()) @ vectors.mT
    return root


def _best_map(model: Model, d: int, random: np.random.Generator, *, rival: bool) -> Tensor:
    """Of monotone maps from the prior, bred for some rounds, the one under which the curves agree best.

    A `rival` is the best of those that pair other peaks, if one comes close. Otherwise all restarts would
    settle a near tie in the same way, and seem to confirm each other.
    """
    x, y = _thinned(model, d)
    reference = _thinned(model, 0)

    def score(maps: Floats) -> Floats:
        place = priors.align(torch.tensor(maps), torch.tensor(x)).numpy()
        # Where the curves do not overlap, the reference explains nothing.
        seen = np.interp(place, *reference) * (np.abs(place - 0.5) < 0.55)
        seen -= seen.mean(axis=1, keepdims=True)
        correlation = seen @ y / (np.linalg.norm(seen, axis=1) * np.linalg.norm(y - y.mean()) + 1e-12)
        fit = -len(x) / 2 * np.log1p(-0.99 * correlation * np.abs(correlation))
        return np.asarray(fit - (maps[:, _SEARCHED] ** 2).sum(axis=1) / 2)

    maps = 1.3 * random.standard_normal((_MAPS, priors.OF_OTHERS))
    maps = maps[np.argsort(-score(maps))[:_KEPT]]
    for reach in np.geomspace(0.5, 0.08, _ROUNDS):
        changes = reach * random.standard_normal((_KEPT, _CHILDREN, priors.OF_OTHERS))
        changes[:, 0] = 0
        families = maps[:, None] + changes
        best = score(families.reshape(-1, priors.OF_OTHERS)).reshape(_KEPT, -1).argmax(axis=1)
        maps = families[np.arange(_KEPT), best]
    scores, places = score(maps), priors.align(torch.tensor(maps), torch.tensor(x)).numpy()
    others = (np.abs(places - places[scores.argmax()]).mean(axis=1) > _APART) & (
        scores > scores.max() - _CLOSE
    )
    if rival and others.any():
        scores[~others] = -np.inf
    return torch.tensor(maps[scores.argmax()])


def _thinned(model: Model, d: int) -> tuple[Floats, Floats]:
    """A long curve as the means of runs of its points."""
    x, y = (
        np.array([run.mean() for run in np.array_split(part.numpy(), min(len(part), _POINTS))])
        for part in model.data[d][:2]
    )
    return x, y


def _best_scales(model: Model, mean: Tensor) -> Tensor:
    """A curve can be read as smooth and noisy, or as wrinkled and exact. Try both, and what lies between."""
    tried: list[tuple[float, Tensor]] = []
    for noise in (-1.5, 0.0, 1.5):
        theta = mean.repeat(6, 1)
        theta[:, 0] = torch.linspace(-2.5, 1, 6)
        theta[:, [block.start + priors.NOISE for block in model.blocks.values()]] = noise
        joint = model.condition(theta).evidence - theta.square().sum(1) / 2
        tried += zip(joint.nan_to_num(-torch.inf).tolist(), theta, strict=True)
    return max(tried, key=lambda each: each[0])[1]
