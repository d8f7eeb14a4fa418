"""The measures that other work on representations reports. They need no sampling, and no reduction."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dirichlens.arrays import Array, Floats
from dirichlens.blas import one_thread
from dirichlens.errors import InputError
from dirichlens.measures.linear import centred_gram, column_chunks
from dirichlens.preparation.checks import as_labels, as_matrix
from dirichlens.preparation.related import joined, known_groups, with_near_copies
from dirichlens.readers.representation import as_input
from dirichlens.results.report import Estimate, Z

MOST_ROWS = 4000
_FEWEST_ROWS, _MOST_CLASSES, _FOLDS = 10, 200, 5
_SAME = 1e-10
"""Rows are copies if their squared distance is this small a share of their squared lengths."""
_MOST_COPIES = 20
_FITTED_SHARE = 0.9
_NEIGHBOURS_DEPEND = 1.15
"""How much TwoNN's spread exceeds that of independent ratios, in simulations."""
_PROBE_WEIGHTS = 10_240
_JACKKNIFE = 10
_MOST_RANKED, _ROUNDING = 2000, 1e-14


@dataclass(frozen=True)
class Description:
    """What `dirichlens.describe` found. A value is None where the rows or the labels cannot give it."""

    measures: dict[str, Estimate]
    """The same values, each with its 95% interval."""
    intrinsic_dimension: float | None = None
    participation_ratio: float | None = None
    rankme: float | None = None
    probe_accuracy: float | None = None
    collapse: float | None = None

    def __repr__(self) -> str:
        return f"<Description: {', '.join(f'{name} {it.mean:.3g}' for name, it in self.measures.items())}>"


def describe(X: Any, labels: Any = None, *, groups: Any = None, group_copies: bool = True) -> Description:
    """The intrinsic dimension (TwoNN), the participation ratio and RankMe of an array or a representation.

    With `labels`, also a linear probe's cross-validated accuracy, and neural collapse (NC1). `groups` marks
    rows that share a fold, as near copies do unless `group_copies` is off.
    Beyond 4,000 rows, it takes a random 4,000, and for RankMe 2,000.
    """
    given = as_input(X, labels)
    matrix = as_matrix(given.values)
    rows = np.sort(np.random.default_rng(0).permutation(len(matrix))[:MOST_ROWS])
    with one_thread():
        gram = centred_gram(matrix, rows)
        if not gram.trace() > 0:
            raise InputError(
                "Every column is constant: all rows are the same, so there is nothing to describe."
            )
        originals, ratios = _neighbours(gram)
        marks = joined(len(rows), known_groups(len(matrix), given.origins, groups)[rows])
        if group_copies:
            distinct = np.flatnonzero(originals == np.arange(len(rows)))
            known = None if given.labels is None else as_labels(given.labels, len(matrix))[rows]
            marks = with_near_copies(marks, distinct, partial(_distances, gram), known).groups
        marks = np.unique(marks, return_inverse=True)[1]
        # Copies go together, unless they are the few points that the layer has collapsed to.
        codes = marks[originals] if _MOST_COPIES * len(ratios) >= len(rows) else marks
        found = {"intrinsic_dimension": _two_nn(ratios), "participation_ratio": _participation(gram, codes)}
        ranked = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_RANKED)).astype(int)
        found["rankme"] = _rankme(matrix, rows[ranked], codes[ranked])
        if given.labels is not None:
            kept, classes = _classes(as_labels(given.labels, len(matrix))[rows], codes)
            if len(kept):
                gram = gram if len(kept) == len(gram) else gram[np.ix_(kept, kept)]
                found["probe_accuracy"] = _probe(matrix, rows[kept], gram, classes, codes[kept])
                found["collapse"] = _collapse(gram, classes, codes[kept])
    measures = {name: value for name, value in found.items() if value is not None}
    return Description(measures, **{name: value.mean for name, value in measures.items()})


def _distances(gram: Floats, rows: Array, others: Array) -> Floats:
    both = gram.diagonal()[rows, None] + gram.diagonal()[others]
    return np.asarray(np.maximum(both - 2 * gram[np.ix_(rows, others)], _SAME * both))


def _neighbours(gram: Floats) -> tuple[Array, Floats]:
    """Each row's first copy, and for the distinct rows the second distance to another over the first."""
    lengths, count = gram.diagonal().copy(), len(gram)
    originals, nearest = np.arange(count), np.empty((2, count))

    def search(others: Array | None) -> None:
        # A few rows at a time stay within the cache.
        for start in range(0, count, 32):
            part = slice(start, start + 32)
            both = lengths[part, None] + lengths
            squared = both - 2 * gram[part]
            same = squared <= _SAME * both
            originals[part] = same.argmax(axis=1)
            squared[same if others is None else same | others] = np.inf
            for found in nearest:
                closest = np.arange(len(squared)), squared.argmin(axis=1)
                found[part], squared[closest] = squared[closest], np.inf

    search(None)
    distinct = originals == np.arange(count)
    if distinct.sum() < _FEWEST_ROWS:
        return originals, np.empty(0)
    if not distinct.all():
        search(~distinct)
    return originals, np.sqrt(nearest[1, distinct] / nearest[0, distinct])


def _two_nn(ratios: Floats) -> Estimate | None:
    """Facco et al. (2017): the slope of -log(1 - F) against the log ratio, without the largest tenth."""
    logs = np.sort(np.log(ratios))[: int(_FITTED_SHARE * len(ratios))]
    # On a lattice most rows have two neighbours equally near, and the slope has no meaning.
    if not len(logs) or not 1e-6 < np.median(logs) < np.inf:
        return None
    slope = logs @ -np.log1p(-np.arange(1, len(logs) + 1) / len(ratios)) / (logs @ logs)
    return _in_proportion(slope, _NEIGHBOURS_DEPEND / np.sqrt(len(ratios)))


def _participation(gram: Floats, groups: Array) -> Estimate:
    lengths, along = gram.diagonal(), np.einsum("ij,ij->i", gram, gram) / len(gram)
    influence = 2 * (lengths / lengths.mean() - along / along.mean())
    return _in_proportion(lengths.mean() ** 2 / along.mean(), _error_of_mean(influence, groups))


def _rankme(matrix: Array, rows: Array, groups: Array) -> Estimate:
    """Garrido et al. (2023): e to the entropy of the singular values' shares. The rows are not centred."""
    parts = column_chunks(matrix, rows)
    unit = max(float(np.abs(matrix[rows, part]).max()) for part in parts) or 1.0
    columns = (matrix[rows, part].astype(np.float64) / unit for part in parts)
    if narrow := matrix.shape[1] < len(rows):
        values = np.hstack(list(columns))
    squares, vectors = np.linalg.eigh(values.T @ values if narrow else sum(it @ it.T for it in columns))
    kept = squares > _ROUNDING * squares[-1]
    singular, vectors = np.sqrt(squares[kept]), vectors[:, kept]
    loadings = values @ vectors / singular if narrow else vectors
    shares = singular / singular.sum()
    entropy = -shares @ np.log(shares)
    influence = np.square(loadings) @ (shares * (np.log(shares) + entropy)) * len(rows) / 2
    return _in_proportion(np.exp(entropy), _error_of_mean(influence, groups))


def _classes(labels: Array, groups: Array) -> tuple[Array, Array]:
    """The rows of the classes that can be in every fold, and their classes; or none, if they are few."""
    codes = np.unique(labels, return_inverse=True)[1]
    spread = np.bincount(np.unique([codes, groups], axis=1)[0])
    kept = np.flatnonzero((spread[codes] >= _FOLDS) & (labels == labels))
    names, classes = np.unique(codes[kept], return_inverse=True)
    usable = 2 <= len(names) <= _MOST_CLASSES and 2 * len(kept) >= len(labels)
    return (kept, classes) if usable else (kept[:0], classes[:0])


def _probe(matrix: Array, rows: Array, gram: Floats, classes: Array, groups: Array) -> Estimate:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.utils.extmath import randomized_svd

    most = int(np.clip(_PROBE_WEIGHTS // (classes.max() + 1), 64, 1024))
    if matrix.shape[1] <= most:
        values, scaler = matrix[rows].astype(np.float64), StandardScaler()
    else:
        axes, variances, _ = randomized_svd(gram, min(most, 256, len(gram)), n_iter=2, random_state=0)
        values, scaler = axes * np.sqrt(variances * len(gram) / variances.mean()), None
    # A group is dealt by the class of its first row.
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    right = np.empty(len(rows))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        for _, dealt in StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(firsts, classes[firsts]):
            test = np.isin(members, dealt)
            model = make_pipeline(scaler, LogisticRegression()).fit(values[~test], classes[~test])
            right[test] = model.predict(values[test]) == classes[test]
    # With no mistakes at all, the rows' own spread would claim certainty.
    error, mean = max(_error_of_mean(right, groups), Z / len(firsts)), right.mean()
    return Estimate(mean=mean, low=max(mean - Z * error, 0), high=min(mean + Z * error, 1), mcse=error)


def _collapse(gram: Floats, classes: Array, groups: Array) -> Estimate:
    """Papyan, Han and Donoho (2020): tr(within-class covariance x pinv(between-class)) / classes."""

    def measure(used: Array) -> float:
        averaging = (classes == np.unique(classes[used])[:, None]) & used
        averaging = averaging / averaging.sum(axis=1, keepdims=True)
        centring = averaging - averaging.mean(axis=0)
        along = gram @ centring.T
        within = (along - (averaging > 0).T @ (averaging @ along))[used]
        inverse = np.linalg.pinv(centring @ along, 1e-10, hermitian=True)
        return float(np.square(within @ inverse).sum(axis=1).mean())

    parts = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _JACKKNIFE
    whole, *others = (measure(parts != part) for part in (-1, *np.unique(parts)))
    if not min(whole, *others) > 0:
        return Estimate(mean=whole, low=0, high=max(whole, *others))
    return _in_proportion(whole, float(np.log(others).std() * np.sqrt(len(others) - 1)))


def _error_of_mean(values: Floats, groups: Array) -> float:
    return float(np.linalg.norm(np.bincount(groups, values - values.mean())) / len(values))


def _in_proportion(mean: float, error: float) -> Estimate:
    """`error` is the standard error of its logarithm."""
    factor = np.exp(Z * min(error, 10))
    return Estimate(mean=mean, low=mean / factor, high=mean * factor, mcse=mean * error)
