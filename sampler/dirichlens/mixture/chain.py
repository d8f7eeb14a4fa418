"""A single chain, stepped by hand."""

import hashlib
from typing import Any, Self

import numpy as np

from dirichlens.arrays import Floats, Labels, pack, unpack
from dirichlens.errors import InputError
from dirichlens.mixture.checkpoint import ChainState, narrow
from dirichlens.mixture.course import Course
from dirichlens.mixture.model import Model
from dirichlens.mixture.prior import BaseMeasure
from dirichlens.mixture.sampler import Sampler
from dirichlens.options import Covariance, FitOptions, Prior, whole_number
from dirichlens.preparation.checks import as_labels, as_matrix

_KIND, _VERSION = "chain", 1
_NO_WARMUP = Course(0)


class Chain:
    """An exact Markov chain over the partitions of `X`, taken as given: no reduction and no warm-up.

    `init` gives the starting labels, by default a few random components. `split_merge` is the number of
    Metropolis proposals per sweep. `alpha` fixes the concentration, which is otherwise sampled.
    """

    def __init__(
        self,
        X: Any,
        *,
        seed: int = 0,
        init: Any = None,
        split_merge: int = 0,
        alpha: float | None = None,
        covariance: Covariance = "full",
        prior: Prior | None = None,
    ) -> None:
        options = FitOptions.checked(
            seed=seed,
            split_merge=split_merge,
            alpha=alpha,
            covariance=covariance,
            prior=prior or Prior(),
        )
        model = self._model(X, options)
        labels = None if init is None else as_labels(init, model.rows, name="init")
        self._sampler = Sampler.start(model, options, 0, _NO_WARMUP, labels)

    def _model(self, X: Any, options: FitOptions) -> Model:
        values: Floats = np.ascontiguousarray(as_matrix(X), np.float64)
        self._digest = hashlib.sha256(values.data).hexdigest()
        return Model(values, BaseMeasure.for_run(values, options))

    def step(self, sweeps: int = 1) -> Self:
        """Run that many sweeps."""
        for _ in range(whole_number("sweeps", sweeps)):
            self._sampler.sweep()
        return self

    @property
    def labels(self) -> Labels:
        """Each row's component, numbered from 0 without gaps."""
        return self._sampler.state().labels.astype(np.int32)

    @property
    def components(self) -> int:
        """The number of components."""
        return self._sampler.clustering.used

    @property
    def alpha(self) -> float:
        """The concentration."""
        return self._sampler.alpha

    @property
    def log_joint(self) -> float:
        """log p(X, partition | alpha)."""
        return self._sampler.clustering.log_joint(self.alpha)

    @property
    def sweeps(self) -> int:
        """The number of sweeps done."""
        return self._sampler.sweeps

    def checkpoint(self) -> bytes:
        """The chain's state, without the data, for `resume`."""
        state, options = self._sampler.state(), self._sampler.options
        fields = {"state": state.fields(), "options": options.model_dump(), "data": self._digest}
        return pack(_KIND, _VERSION, fields, {"labels": narrow(state.labels)})

    @classmethod
    def resume(cls, X: Any, checkpoint: bytes) -> Self:
        """Continue a chain on the same data. Its draws are those of a chain that was never stopped."""
        fields, arrays = unpack(_KIND, _VERSION, checkpoint)
        chain, options = cls.__new__(cls), FitOptions.checked(**fields["options"])
        model = chain._model(X, options)
        if chain._digest != fields["data"]:
            raise InputError(
                "The checkpoint was made on other data. Pass the array that the chain started with."
            )
        chain._sampler = Sampler.restore(
            model, options, 0, _NO_WARMUP, ChainState.of(arrays["labels"], fields["state"])
        )
        return chain
