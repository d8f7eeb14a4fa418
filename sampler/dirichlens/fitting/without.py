"""Scores with attributes taken out, where each fold learns what to take out from its training rows alone."""

from dataclasses import replace

import numpy as np

from dirichlens.arrays import Floats
from dirichlens.fitting.dealing import training_rows
from dirichlens.fitting.held_out import Split
from dirichlens.preparation.prepared import Prepared
from dirichlens.preparation.removal import taken_out


def for_fold(prepared: Prepared, split: Split, fold: int) -> Prepared:
    """The rows as that fold samples and scores them."""
    if prepared.unadjusted is None or prepared.bins is None:
        return prepared
    train = training_rows(prepared, split, fold)
    values = taken_out(prepared.unadjusted, prepared.bins, train, prepared.units)
    # The folds share one reference Gaussian, so all must put their rows in the same place and at one scale.
    own, shared = values[train], prepared.values[train]
    spreads = [np.linalg.norm(each.std(axis=0) / prepared.units) or 1.0 for each in (own, shared)]
    return replace(
        prepared, values=(values - own.mean(axis=0)) * spreads[1] / spreads[0] + shared.mean(axis=0)
    )


def as_scored(prepared: Prepared, split: Split) -> Floats:
    """Each row as its own fold scores it. The reference Gaussian must fit these, or it is easy to beat."""
    if prepared.bins is None:
        return prepared.values
    values = prepared.values.copy()
    for fold in range(split.folds.max() + 1):
        values[split.folds == fold] = for_fold(prepared, split, fold).values[split.folds == fold]
    return values
