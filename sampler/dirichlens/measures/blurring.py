"""The density of blurred rows under a blurred mixture, with no new fit.

Gaussian noise of variance s^2 turns a t with the scale S into nearly a t with the scale S + s^2 I, whose
tails thin as the noise takes over. Any density gives a lower bound on the score, so "nearly" is safe.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from dirichlens.arrays import Floats

DRAWS = 2
"""The noise vectors for each row. Each is used with both signs, which cancels most of its error."""
_ROWS_AT_ONCE, _VALUES_AT_ONCE = 2048, 2**18


class Students(NamedTuple):
    """A mixture of Student's t densities."""

    weights: Floats
    locations: Floats
    scales: Floats
    """Components x dimensions x dimensions, or only the diagonals."""
    df: Floats

    def in_units(self, origin: Floats | float, units: Floats) -> "Students":
        """The density of (x - origin) / units."""
        scales = self.scales / units / (units[:, None] if self.scales.ndim == 3 else units)
        return self._replace(locations=(self.locations - origin) / units, scales=scales)


def blurred_scores(mixture: Students, rows: Floats, noise: Floats, blurs: Sequence[float]) -> Floats:
    """Blurs x rows of the mean log density at rows +- blur x noise. `noise` is draws x rows x dimensions."""
    dims, variances = rows.shape[1], np.square(blurs)
    if full := mixture.scales.ndim == 3:
        # Blurring keeps the eigenvectors, so each row is turned once for all blurs.
        values, vectors = np.linalg.eigh(mixture.scales)
        vectors = vectors.astype(np.float32)
    else:
        values = mixture.scales
    widened = values.clip(0)[:, :, None] + variances
    # The tails are as heavy as the share of the variance that is not the noise's.
    df = mixture.df[:, None] / np.maximum((1 - variances / widened).mean(axis=1), 1e-7 * mixture.df[:, None])
    peaks = special.gammaln((df + dims) / 2) - special.gammaln(df / 2) - dims / 2 * np.log(np.pi * df)
    peaks += np.log(mixture.weights)[:, None] - np.log(widened).sum(axis=1) / 2
    precisions, locations = (1 / widened).astype(np.float32), mixture.locations.astype(np.float32)

    result = np.empty((len(blurs), len(rows)))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        points, drawn = rows[part].astype(np.float32), noise[:, None, part].astype(np.float32)
        total, count = np.array(-np.inf), max(1, _VALUES_AT_ONCE // points.size)
        for first in range(0, len(df), count):
            some = slice(first, first + count)
            offsets, moves = points - locations[some, None], drawn
            if full:
                offsets, moves = offsets @ vectors[some], moves @ vectors[some]
            even = np.square(offsets) @ precisions[some] + np.square(moves) @ precisions[some] * variances
            odd = (offsets * moves) @ precisions[some] * np.multiply(2, blurs)
            # Signs and draws x components x rows x blurs.
            distances, free = np.concatenate([even + odd, even - odd]).clip(0), df[some, None]
            terms = peaks[some, None] - (free + dims) / 2 * np.log1p(distances / free)
            top = np.maximum(terms.max(axis=1), total)
            total = top + np.log(np.exp(terms - top[:, None]).sum(axis=1) + np.exp(total - top))
        result[:, part] = total.mean(axis=0).T
    return result


def blurred_reference(spread: Floats, rows: Floats, noise: Floats, blurs: Sequence[float]) -> Floats:
    """The same under the centred Gaussian with independent columns of that spread."""
    variances = np.square(spread)[:, None] + np.square(blurs)
    squares = np.square(rows) @ (1 / variances) + np.square(noise).mean(axis=0) @ (
        np.square(blurs) / variances
    )
    return np.asarray(-(squares + np.log(2 * np.pi * variances).sum(axis=0)).T / 2)
