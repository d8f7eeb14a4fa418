"""The mixture as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from dirichlens.arrays import Array, Floats
from dirichlens.fitting.sampling import fit
from dirichlens.options import RESOLUTION, Covariance, Dims, Prior, Scale

_FLOATS = [np.float64, np.float32, np.float16]


class DirichletProcessMixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """A Dirichlet-process Gaussian mixture, sampled exactly. The parameters are those of `dirichlens.fit`.

    After fitting: `fit_` is the whole `Fit`; `labels_`, `n_components_`, `weights_` and `means_` describe its
    summary partition; `held_out_entropy_`, `coarse_entropy_`, `relative_entropy_`, `total_correlation_` and
    `verdict_` are its headline results. Without a `prior`, it is learned.
    """

    def __init__(
        self,
        *,
        chains: int = 4,
        sweeps: int = 600,
        warmup: int | None = None,
        dims: Dims = "auto",
        resolution: float = RESOLUTION,
        scale: Scale = "auto",
        covariance: Covariance = "full",
        alpha: float | None = None,
        prior: Prior | None = None,
        folds: int = 5,
        split_merge: int | None = None,
        stop_when_stable: bool = False,
        threads: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.chains = chains
        self.sweeps = sweeps
        self.warmup = warmup
        self.dims = dims
        self.resolution = resolution
        self.scale = scale
        self.covariance = covariance
        self.alpha = alpha
        self.prior = prior
        self.folds = folds
        self.split_merge = split_merge
        self.stop_when_stable = stop_when_stable
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Sample the mixture. `y` is ignored."""
        values = validate_data(self, X, dtype=_FLOATS, ensure_min_samples=2)
        settings = self.get_params(deep=False) | {
            "prior": self.prior or Prior(),
            "learn_prior": not self.prior,
        }
        del settings["random_state"]
        self.fit_ = result = fit(values, seed=self._seed(), progress=False, describe=False, **settings)
        self.labels_, self.weights_ = result.labels, result.predictive.weights
        self.n_components_ = len(self.weights_)
        self.means_ = result.prepared.projection.restore(result.predictive.locations)
        self.relative_entropy_, self.total_correlation_ = result.relative_entropy, result.total_correlation
        self.held_out_entropy_, self.coarse_entropy_ = result.held_out_entropy, result.coarse_entropy
        self.verdict_ = result.verdict
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and give each row's most probable component."""
        return self.fit(X).predict(X)

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of joining each component of the summary partition."""
        rows = self._checked(X)
        return special.softmax(self.fit_.predictive.component_logpdf(self.fit_.transform(rows)), axis=1)

    def predict(self, X: Any) -> Array:
        """Each row's most probable component."""
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def score_samples(self, X: Any) -> Floats:
        """Each row's log predictive density."""
        rows = self._checked(X)
        return self.fit_.score_samples(rows)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log predictive density."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1) -> tuple[Floats, Array]:
        """Draw rows, and give each one's most probable component, as scikit-learn's mixtures do."""
        check_is_fitted(self)
        points = self.fit_.sample(n_samples, seed=self._seed(), restore=False)
        components = self.fit_.predictive.component_logpdf(points).argmax(axis=1)
        return self.fit_.prepared.projection.restore(points), components

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)
