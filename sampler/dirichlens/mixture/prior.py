"""The prior on components, and what follows from it without any sampling."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from dirichlens.arrays import Array, Floats
from dirichlens.errors import InputError
from dirichlens.options import FitOptions, Prior, Weights

# A learned prior lets small components look like any other, so with Gamma(1, 1) noise would keep a few.
_VAGUE_ALPHA = Prior(alpha_shape=0.2, alpha_rate=1)


@dataclass(frozen=True)
class BaseMeasure:
    """The normal-inverse-Wishart prior on a component: m0 = `centre` and S0 = diag(`scale`)^2.

    With diagonal covariance each column has the one-dimensional form of that prior, on its own.
    """

    centre: Floats
    scale: Floats
    spread: Floats
    """The columns' standard deviations."""
    kappa: float
    extra_df: float
    diagonal: bool

    @classmethod
    def of(cls, values: Floats, prior: Prior, *, diagonal: bool, paper: bool = False) -> Self:
        """Fix the prior from the modelled matrix."""
        rows, dims = values.shape
        spread = spread_of(values)
        if not spread.all():
            raise InputError(
                f"Column {int(np.argmin(spread))} (counting from 0) is constant, so it has no density. "
                "Remove it, or use dirichlens.fit, which does so."
            )
        alpha = prior.alpha_shape / prior.alpha_rate
        expected = starting_components(rows) if paper else alpha * np.log1p(rows / alpha)
        variance = float((prior.expected_components or expected) ** (2 / dims))
        return cls(
            values.mean(axis=0), spread / np.sqrt(variance), spread, prior.kappa, prior.extra_df, diagonal
        )

    @classmethod
    def for_run(cls, values: Floats, options: FitOptions) -> Self:
        """The prior that `options` ask for, or the one that learning starts from."""
        diagonal = options.covariance == "diagonal"
        base = cls.of(values, options.prior, diagonal=diagonal, paper=options.preset == "paper")
        return base.before_learning() if options.learn_prior else base

    def before_learning(self) -> Self:
        """Loose shapes, with half of the columns' variance."""
        start = replace(self, kappa=0.1, extra_df=self.joint_dims / 2 + 2)
        return replace(start, scale=self.spread * np.sqrt(start.nu / 2))

    @property
    def learned(self) -> Floats:
        """What learning changes, as one vector for `at`."""
        return np.append([self.kappa, self.extra_df], self.scale)

    def at(self, learned: Floats | None) -> Self:
        """This prior with those values, if there are any."""
        if learned is None:
            return self
        if learned.shape != self.learned.shape or not (np.isfinite(learned) & (learned > 0)).all():
            raise InputError("The stored prior is damaged.")
        return replace(self, kappa=float(learned[0]), extra_df=float(learned[1]), scale=learned[2:])

    @property
    def joint_dims(self) -> int:
        """The dimensions that share a covariance matrix."""
        return 1 if self.diagonal else len(self.centre)

    @property
    def nu(self) -> float:
        """nu0, the prior's degrees of freedom."""
        return self.extra_df + self.joint_dims

    @property
    def log_volume(self) -> float:
        """What a log density gains when its argument is standardised."""
        return float(np.log(self.scale).sum())

    def standardise(self, values: Array) -> Floats:
        """Move to the units in which m0 = 0 and S0 = I."""
        return np.asarray((values - self.centre) / self.scale)

    def df(self, counts: Array) -> Floats:
        """Degrees of freedom of the predictive t of a component with `counts` rows."""
        return np.asarray(counts + (self.extra_df + 1))

    def log_constants(self, counts: Array) -> Floats:
        """c(n) in: log t(x) = c(n) - log|S| / 2 - (nu + 1) / 2 * log(1 + kappa / (kappa + 1) * distance)."""
        dims, joint = len(self.centre), self.joint_dims
        df = self.df(counts)
        gammas = special.gammaln((df + joint) / 2) - special.gammaln(df / 2)
        return np.asarray(dims / joint * gammas - dims / 2 * np.log(np.pi * (1 + 1 / (self.kappa + counts))))


def spread_of(values: Floats) -> Floats:
    """The columns' standard deviations, and exactly 0 for a constant one, from one copy of the rows."""
    deviations = values - values[0]
    deviations -= deviations.mean(axis=0)
    return np.asarray(np.sqrt(np.square(deviations, out=deviations).mean(axis=0)))


def mixture_weights(sizes: Array, alpha: float, kind: Weights) -> Floats:
    """The predictive's weights. The restaurant's have one more, last, for a new component."""
    weights = sizes + alpha if kind == "smoothed" else np.append(sizes, alpha)
    return np.asarray(weights / weights.sum())


def starting_components(rows: int) -> int:
    """The number of random components that the 2020 paper starts from."""
    return (1 + rows).bit_length() - 1


def alpha_prior(options: FitOptions) -> Prior:
    """The settings whose `alpha_shape` and `alpha_rate` apply."""
    return _VAGUE_ALPHA if options.learn_prior else options.prior


def draw_alpha(alpha: float, components: int, rows: int, prior: Prior, rng: np.random.Generator) -> float:
    """One Gibbs step on the concentration (Escobar and West 1995)."""
    rate = prior.alpha_rate - np.log(rng.beta(alpha + 1, rows))
    shape = prior.alpha_shape + components - 1
    shape += rng.random() * (shape + rows * rate) < shape
    # A small shape can give a draw that underflows to zero, whose logarithm would end the chain.
    return max(float(rng.gamma(shape, 1 / rate)), 1e-300)


def component_prior(rows: int, options: FitOptions) -> Floats:
    """P(K = k) before seeing the data, indexed by k, up to where the rest is negligible."""
    if options.alpha is not None:
        alphas = np.array([options.alpha])
    else:
        quantiles = (np.arange(256) + 0.5) / 256
        prior = alpha_prior(options)
        alphas = special.gammaincinv(prior.alpha_shape, quantiles) / prior.alpha_rate
        alphas = np.maximum(alphas, 1e-300)
    # K is a sum of independent openings, whose generating function is (alpha z)_N / (alpha)_N in rising
    # factorials. Its values on the unit circle are the Fourier transform of the distribution.
    most = alphas.max() * np.log1p(rows / alphas.max()) + 1
    size = int(min(rows, most + 10 * np.sqrt(most) + 10)) + 1
    circle = np.exp(-2j * np.pi * np.arange(size // 2 + 1) / size)
    transform = np.zeros_like(circle)
    for alpha in alphas:
        # The nudge off the real axis avoids the poles of the Gamma function.
        z = alpha * circle + 1e-12j
        log_rest = special.loggamma(z + rows) - special.loggamma(z + 1)
        transform += circle * np.exp(log_rest - special.gammaln(alpha + rows) + special.gammaln(alpha + 1))
    probabilities = np.maximum(np.fft.irfft(transform, size), 0)
    probabilities[0] = 0
    return np.asarray(probabilities / probabilities.sum())
