"""Taking attributes out of rows: each bin is centred and rescaled, as far as some rows show that it differs.

The model is x = mean + u_b + s_b e for a row in bin b, with Gaussian u and e. Shifts and spreads are shrunk
by how well they are known, and each row is divided by its own predictive spread. Otherwise the errors of
small bins would themselves look like structure, or smear the structure that there is.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import linalg, sparse

from dirichlens.arrays import Array, Floats, Indices
from dirichlens.attributes import Bins, named
from dirichlens.errors import InputError

_PASSES = 3
"""Over several attributes, since taking one out can bring back some of another."""
_FEWEST_BINS, _MOST_BINS = 2, 32
_MOST_JOINT_DIMS, _TINY = 256, 1e-12


def bins_of(attributes: Mapping[str, Array], names: Sequence[str]) -> Indices | None:
    """Rows x names of bin numbers. More rows afford finer bins, which leave less of a number behind."""
    found = []
    for name in names:
        rows = len(column := named(attributes, name))
        bins = Bins.of(column, int(np.clip(np.sqrt(rows) / 2, _FEWEST_BINS, _MOST_BINS)))
        if len(bins.names) > 0.75 * rows:
            raise InputError(
                f"The attribute {name!r} has {len(bins.names)} values in {rows} rows, so it cannot be taken "
                "out: rows must share values to show what a value does to them."
            )
        found.append(bins.codes)
    return np.stack(found, axis=1) if found else None


def taken_out(values: Array, bins: Indices, train: Indices, units: Floats, *, rough: bool = False) -> Floats:
    """All the `values`, with what the rows `train` show of the bins taken out.

    Spreads are measured in `units`. `rough` takes each column by itself, and spares no faint shift.
    """
    result = values / units
    for _ in range(_PASSES if bins.shape[1] > 1 else 1):
        for codes in bins.T:
            result = _without_one(result, codes, train, rough)
    return np.asarray(result * units)


def _without_one(values: Floats, codes: Indices, train: Indices, rough: bool) -> Floats:
    own, count, dims = codes[train], codes.max() + 1, values.shape[1]
    sizes = np.bincount(own, minlength=count)
    between, within = np.count_nonzero(sizes) - 1, len(train) - np.count_nonzero(sizes)
    if between < 1 or within < 2:
        return values
    member = sparse.csr_array((1 / sizes[own], (own, train)), shape=(count, len(values)))
    means = np.asarray(member @ values)
    residuals = values[train] - means[own]
    variances = _variances(np.einsum("ij,ij->i", residuals, residuals), own, sizes)
    residuals /= np.sqrt(variances)[own, None]
    weights = sizes / variances
    centre = weights @ means / weights.sum()
    means -= centre
    offsets = means * np.sqrt(weights / between)[:, None]

    # In these coordinates e has unit variance, and u has independent ones. `ratios` are those of an F test.
    spread = np.sqrt(np.square(residuals).sum(axis=0) / within + _TINY * values[train].var(axis=0))
    spread[spread == 0] = 1
    residuals, offsets, means, points = (it / spread for it in (residuals, offsets, means, values - centre))
    if joint := not rough and dims <= min(within / 2, _MOST_JOINT_DIMS):
        noise = residuals.T @ residuals / within + 1e-6 * np.eye(dims)
        ratios, turn = linalg.eigh(offsets.T @ offsets, noise)
        means, points = means @ turn, points @ turn
    else:
        ratios = np.square(offsets).sum(axis=0)
    # Chance alone gives ratios up to about the edge of Marchenko and Pastur's law.
    chance = 1 if rough else (1 + (np.sqrt(dims if joint else 1) + 1) / np.sqrt(between)) ** 2
    typical = (weights.sum() - weights @ weights / weights.sum()) / between
    shifts = np.where(ratios > chance, ratios - 1, 0) / typical
    doubt = shifts / (1 + shifts * weights[:, None])
    points -= (doubt * weights[:, None] * means)[codes]
    # A training row pulled its bin's mean toward itself, so it varies less by as much as a new one does more.
    signs = np.ones((len(values), 1))
    signs[train] = -1
    points /= np.sqrt(np.maximum(variances[codes, None] + signs * doubt[codes], _TINY**2))
    return np.asarray((points @ (noise @ turn).T if joint else points) * spread + centre)


def _variances(squares: Floats, own: Indices, sizes: Indices) -> Floats:
    """Each bin's variance as a share of the usual, from its rows' squared distances from its mean."""
    free, sums = np.maximum(sizes - 1, 0), np.bincount(own, squares, len(sizes))
    told = (free > 0) & (sums > 1e-9 * sums.sum() / len(own) * sizes)
    if told.sum() < 2:
        return np.ones(len(sizes))
    logs = np.log(sums[told] / free[told])
    # How much one row's square varies. A bin of two has equal squares, so it says nothing of that.
    telling = (told & (sizes > 2))[own]
    shares = squares[telling] / (sums / np.maximum(sizes, 1))[own[telling]]
    scatter = np.square(shares - 1).sum() / (free[told] - 1).sum() if telling.any() else 2.0
    errors = max(scatter, _TINY) / free[told]
    logs += np.minimum(errors, 1) / 2
    logs -= np.average(logs, weights=free[told])
    # DerSimonian and Laird's estimate of how much the bins really differ, less one standard error.
    precision, spare = 1 / errors, told.sum() - 1
    excess = precision @ np.square(logs) - spare - np.sqrt(2 * spare)
    real = max(excess, 0) / (precision.sum() - precision @ precision / precision.sum())
    variances = np.ones(len(sizes))
    variances[told] = np.exp(logs * real / (real + errors))
    return np.asarray(variances / np.average(variances, weights=sizes))
