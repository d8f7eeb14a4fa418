"""The fine and the coarse score on distributions whose relative entropy is known.

    python -m benchmarks.calibration [--samples 4] [--quick]

Folds have their default length. The main chains, which only the fitted measure needs, are one short one,
except on small samples of noise, where that measure is judged.
"""

from itertools import combinations

import click
import numpy as np
import pandas as pd
from scipy import special, stats

import dirichlens as dl
from dirichlens.options import RESOLUTION
from dirichlens.quantities import AT_BLUR, COARSE_BLUR

SHAPES = [(200, 2), (200, 16), (1000, 8), (400, 64), (3200, 32), (10_000, 4), (6400, 64)]


class Mixture:
    """Correlated Gaussians of unequal weight, a few standard deviations apart."""

    def __init__(self, dims, rng, components=5):
        self.weights = rng.dirichlet(np.full(components, 5))
        roots = np.eye(dims) + rng.normal(size=(components, dims, dims)) * 0.3 / np.sqrt(dims)
        means = rng.normal(size=(components, dims)) * 5 / np.sqrt(dims)
        self.parts = [stats.multivariate_normal(m, r @ r.T) for m, r in zip(means, roots, strict=True)]

    def rvs(self, rows, random_state):
        counts = random_state.multinomial(rows, self.weights)
        drawn = [part.rvs(count, random_state) for part, count in zip(self.parts, counts, strict=True)]
        return random_state.permutation(np.vstack(drawn))

    def logpdf(self, X):
        return special.logsumexp([part.logpdf(X) for part in self.parts], axis=0, b=self.weights[:, None])


def distributions(dims):
    rng = np.random.default_rng(dims)
    root = rng.normal(size=(dims, 2 * dims))
    return {
        "noise": stats.multivariate_normal(np.zeros(dims)),
        "correlated": stats.multivariate_normal(np.zeros(dims), 0.3 * root @ root.T / dims + 0.7),
        "t, df 5": stats.multivariate_t(np.zeros(dims), df=5),
        "mixture": Mixture(dims, rng),
    }


def as_gaussians(distribution):
    """Weights, means and covariances. A t is a mixture over its precision, here on a fine grid."""
    if isinstance(distribution, Mixture):
        return [
            (w, part.mean, part.cov) for w, part in zip(distribution.weights, distribution.parts, strict=True)
        ]
    if not hasattr(distribution, "df"):
        return [(1, distribution.mean, distribution.cov)]
    precisions = np.geomspace(1e-4, 12, 120)
    weights = stats.gamma(distribution.df / 2, scale=2 / distribution.df).pdf(precisions) * precisions
    parts = zip(weights / weights.sum(), precisions, strict=True)
    return [(weight, distribution.loc, distribution.shape / precision) for weight, precision in parts]


def true_value(distribution, blur, points=40_000):
    """Of the distribution as it is read: with the noise of the default resolution, and then blurred."""
    weights, means, covariances = map(np.array, zip(*as_gaussians(distribution), strict=True))
    centre, rng = weights @ means, np.random.default_rng(0)
    variances = weights @ (np.diagonal(covariances, axis1=1, axis2=2) + np.square(means - centre))
    noise = RESOLUTION**2 * variances + blur**2 * variances.sum()
    parts = [
        stats.multivariate_normal(m, c + np.diag(noise)) for m, c in zip(means, covariances, strict=True)
    ]
    counts = np.diff(np.rint(np.r_[0, weights.cumsum()] * points)).astype(int)
    X = np.vstack([part.rvs(count, rng) for part, count in zip(parts, counts, strict=True) if count])
    log_density = special.logsumexp([part.logpdf(X) for part in parts], axis=0, b=weights[:, None])
    return (
        log_density.mean()
        + (
            np.log(2 * np.pi * (variances + noise)) + np.square(X - centre).mean(axis=0) / (variances + noise)
        ).sum()
        / 2
    )


def study(name, distribution, rows, samples, quick):
    drawn = (distribution.rvs(rows, random_state=np.random.default_rng([rows, i])) for i in range(samples))
    chains = {} if name == "noise" and rows <= 400 else {"chains": 1, "sweeps": 76, "warmup": 75}
    chains = {"preset": "quick"} if quick else chains
    fits = [dl.fit(X, dims=None, points=1000, describe=False, threads=1, **chains) for X in drawn]
    for blur in (0, COARSE_BLUR):
        truth = 0.0 if name == "noise" else true_value(distribution, blur)
        held = [fit.report.measures[AT_BLUR[blur]] for fit in fits]
        yield {
            "blur": blur,
            "truth": truth,
            "held_out": np.mean([each.mean for each in held]),
            "largest": max(each.mean for each in held),
            "fitted": max(fit.relative_entropy.mean for fit in fits),
            "components": max(fit.labels.max() + 1 for fit in fits),
            "above": sum(each.low > truth for each in held),
            "samples": samples,
            "different": sum(dl.compare(a, b, measure=AT_BLUR[blur]).real for a, b in combinations(fits, 2)),
            "pairs": samples * (samples - 1) // 2,
        }


@click.command()
@click.option("--samples", default=4, help="Of each distribution and shape. The larger shapes get half.")
@click.option("--quick", is_flag=True, help="With that preset, whose own chains give the fitted measure.")
def main(samples, quick):
    found = []
    for rows, dims in SHAPES:
        for name, distribution in distributions(dims).items():
            count = samples if rows * dims < 20_000 else max(2, samples // 2)
            for line in study(name, distribution, rows, count, quick):
                found.append({"name": name, "rows": rows, "dims": dims} | line)
                print(
                    pd.DataFrame(found[-1:]).round(3).to_csv(index=False, header=len(found) == 1),
                    end="",
                    flush=True,
                )
    for blur, table in pd.DataFrame(found).groupby("blur"):
        noise, total = table[table.name == "noise"], table.sum(numeric_only=True)
        ample = table[(table.rows >= 100 * table.dims) & (table.name != "noise")]
        print(
            f"At a blur of {blur}",
            f"noise: at most {noise.components.max()} components, {noise.largest.max():.3f} held-out, "
            f"{noise.fitted.max():.3f} fitted",
            f"interval wholly above the truth: {total.above:.0f} of {total.samples:.0f} samples",
            f"share of the truth, with 100 rows a dimension: {(ample.held_out / ample.truth).mean():.1%}",
            f"called different: {total.different:.0f} of {total.pairs:.0f} pairs",
            sep="\n  ",
        )


if __name__ == "__main__":
    main()
