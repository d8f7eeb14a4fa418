"""The joint model's restarts in lockstep, beside a fit of each curve alone that it is weighed against."""

from typing import NamedTuple

import numpy as np
import torch

from dirichlens.arrays import Floats, pack, unpack
from dirichlens.errors import InputError
from dirichlens.gp.alignment.curves import Curves
from dirichlens.gp.alignment.options import AlignmentOptions
from dirichlens_torch.gp.alignment import starts
from dirichlens_torch.gp.alignment.model import Model
from dirichlens_torch.gp.alignment.posterior import Posteriors, improve, mirrored

_KIND, _VERSION = "alignment checkpoint", 1
_BOLD_STEPS, _LEAST_PACE = 50, 0.15


class Fit(NamedTuple):
    model: Model
    q: Posteriors
    bounds: Floats
    """Restarts x steps, in nats."""


class AlignmentRun:
    """Its randomness follows from the seed, the fit, the restart and the step, so it can stop anywhere."""

    def __init__(self, curves: Curves, options: AlignmentOptions, checkpoint: bytes | None = None) -> None:
        self.curves, self.options = curves, options
        everyone = range(len(curves.each))
        saved = None if checkpoint is None else unpack(_KIND, _VERSION, checkpoint)[1]
        self.fits = []
        """The joint one, and then each curve's own."""
        for number, members in enumerate([everyone, *([d] for d in everyone)]):
            model, restarts = Model(curves.each, members, options.inducing), 1 if number else options.restarts
            if saved is None:
                q = starts.begin(model, [self.random(number, restart, 0) for restart in range(restarts)])
                self.fits.append(Fit(model, q, np.empty((restarts, 0))))
            else:
                q = Posteriors(*(torch.tensor(saved[f"{number}.{name}"]) for name in Posteriors._fields))
                self.fits.append(Fit(model, q, saved[f"{number}.bounds"]))

    def random(self, *path: int) -> np.random.Generator:
        return np.random.default_rng([*path, self.options.seed])

    @property
    def steps_done(self) -> int:
        return int(self.fits[0].bounds.shape[1])

    @property
    def points(self) -> int:
        return sum(len(curve.x) for curve in self.curves.each)

    def step(self) -> None:
        step = self.steps_done + 1
        pace = float(np.clip((_BOLD_STEPS / step) ** 2, _LEAST_PACE, 1))
        for number, (model, q, bounds) in enumerate(self.fits):
            # More parameters need more draws for the same pace.
            pairs = max(3, model.size // 7)
            noise = [mirrored(self.random(number, r, step), pairs, model.size) for r in range(len(bounds))]
            q, bound = improve(model, q, torch.stack(noise), pace)
            if not bound.isfinite().all():
                raise InputError(
                    f"At step {step} the fit left values that are not numbers. "
                    "Look for extreme outliers or errors among the points, or try another seed."
                )
            self.fits[number] = Fit(model, q, np.column_stack([bounds, bound.numpy()]))

    def checkpoint(self) -> bytes:
        arrays: dict[str, Floats] = {}
        for number, (_, q, bounds) in enumerate(self.fits):
            arrays |= {f"{number}.{name}": np.asarray(value) for name, value in q._asdict().items()}
            arrays[f"{number}.bounds"] = bounds
        return pack(_KIND, _VERSION, {}, arrays)
