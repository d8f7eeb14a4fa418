"""A quick run's chains go on from its folds, whose search they would otherwise have to repeat."""

import numpy as np

from dirichlens.arrays import Array
from dirichlens.fitting.held_out import MIXTURE, HeldOut
from dirichlens.mixture.checkpoint import ChainState
from dirichlens.mixture.course import Course
from dirichlens.mixture.model import Model
from dirichlens.mixture.sampler import Sampler
from dirichlens.mixture.search.trials import choices_without
from dirichlens.options import FitOptions

_LEAST_GAIN = 0.01


def successor(
    model: Model,
    options: FitOptions,
    index: int,
    course: Course,
    fold: ChainState,
    seen: Array,
    held_out: HeldOut,
) -> Sampler:
    """A chain on all rows, from the last state of a fold that sampled those `seen`."""
    gains = held_out.scores.means[0]
    # Folds keep spare components even of noise, and a short chain would not shed them.
    if gains[MIXTURE] <= gains[:2].max() + _LEAST_GAIN:
        return Sampler.start(model.under(model.base), options, index, course, np.zeros_like(fold.labels))
    labels = np.full_like(fold.labels, fold.labels.max() + 1)
    labels[seen] = fold.labels[seen]
    state = ChainState(labels, fold.alpha, 0, course.warmup, options.split_merge, fold.prior)
    sampler = Sampler.restore(model, options, index, course, state)
    clustering = sampler.clustering
    unseen = clustering.occupied[-1]
    clustering.partition.labels[clustering.members(unseen)] = choices_without(clustering, unseen)
    clustering.assign(clustering.labels)
    return sampler
