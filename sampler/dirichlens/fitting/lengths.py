"""The score without length, which stands beside the plain one wherever texts differ in length.

A mean over few tokens varies more than one over many, and that alone can pass for structure.
"""

import time
from collections.abc import Callable

import numpy as np

from dirichlens.attributes import LENGTH, is_numeric
from dirichlens.errors import InputError
from dirichlens.fitting.folds import Folds
from dirichlens.fitting.held_out import HeldOut
from dirichlens.fitting.threads import mapping
from dirichlens.options import FitOptions
from dirichlens.origins import Origins
from dirichlens.preparation.prepared import Prepared


def options_without_length(options: FitOptions, origins: Origins | None) -> FitOptions | None:
    """None where there is no such score to take."""
    lengths = origins.attributes.get(LENGTH) if origins and origins.position is None else None
    if lengths is None or not is_numeric(lengths) or len(np.unique(lengths)) < 2 or LENGTH in options.without:
        return None
    return options.changed({"without": (*options.without, LENGTH)})


class LengthFolds:
    """Folds alone, with no chains to follow them. The rows are prepared anew whenever it is resumed."""

    def __init__(
        self, options: FitOptions, prepare: Callable[[], Prepared], held_out: HeldOut | None
    ) -> None:
        self._options, self._prepare, self.held_out = options, prepare, held_out
        self._folds: Folds | None = None
        self.done = held_out is not None and held_out.running is None

    def advance(self, seconds: float, threads: int) -> None:
        deadline = time.monotonic() + seconds
        try:
            prepared = self._folds.prepared if self._folds else self._prepare()
        except InputError:
            # Too few rows share a length, say. Nobody asked for this score, so the fit goes without it.
            self.held_out, self.done = None, True
            return
        with mapping(prepared.values, threads) as spread:
            if self._folds is None and self.held_out:
                self._folds = Folds(prepared, self._options, self.held_out)
            folds = self._folds = self._folds or Folds.start(prepared, self._options, spread=spread)
            if folds:
                folds.advance(deadline, spread)
        self.done = not (folds and folds.held_out.running)
        if folds and self.done:
            folds.release()
        self.held_out, self._folds = folds.held_out if folds else None, None if self.done else folds
