"""Documents that are drawn from the model, and how well a fit found what was planted."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment


class Planted(NamedTuple):
    views: list
    shared_topics: list
    private_topics: list
    fractions: np.ndarray
    """Of the words that were drawn."""


def planted(seed, documents=300, shared=4, private=2, sizes=(60, 80), fractions=(0.7, 0.4), length=60):
    rng = np.random.default_rng(seed)
    proportions = rng.dirichlet(np.full(shared, 0.5), documents)
    found = Planted([], [], [], np.empty(len(sizes)))
    for view, (size, fraction) in enumerate(zip(sizes, fractions, strict=True)):
        topics = rng.dirichlet(np.full(size, 0.1), shared + private)
        share = rng.beta(8 * fraction, 8 * (1 - fraction), (documents, 1))
        weights = np.c_[share * proportions, (1 - share) * rng.dirichlet(np.full(private, 0.5), documents)]
        uses = rng.multinomial(1 + rng.poisson(length - 1, documents), weights)
        found.views.append(sum(rng.multinomial(uses[:, k], topic) for k, topic in enumerate(topics)))
        found.shared_topics.append(topics[:shared])
        found.private_topics.append(topics[shared:])
        found.fractions[view] = uses[:, :shared].sum() / uses.sum()
    return found


def shuffled(views, seed):
    """Each view keeps its documents, in an order of its own."""
    rng = np.random.default_rng(seed)
    return [rng.permutation(view) for view in views]


def _cosines(a, b):
    return (a @ b.T) / np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))


def worst_cosine(fit, truth):
    """A topic is matched only within its role, and a shared one in all views at once."""
    views = range(len(truth.views))
    roles = [[_cosines(truth.shared_topics[v], fit.shared_topics[v]) for v in views]]
    roles += [[_cosines(truth.private_topics[v], fit.private_topics[v])] for v in views]
    worst = [np.min(role, axis=0) for role in roles]
    return min(each[linear_sum_assignment(each, maximize=True)].min() for each in worst)


def token_layers(documents=60, length=12):
    """Two layers of the same tokens. Each text has a subject, and each layer puts a token near its word."""
    import dirichlens as dl

    rng, names = np.random.default_rng(0), np.array(["cat", "dog", "<b>", "sea", "the", "and"])
    subjects = np.arange(documents) % 2
    words = np.where(rng.random((documents, length)) < 0.7, 2 * subjects[:, None], 4)
    words += rng.integers(2, size=words.shape)
    example, position = np.indices(words.shape).reshape(2, -1)
    known = {"source_rows": example + 5, "position": position, "spans": 4 * position[:, None] + [0, 3]}
    known["texts"] = np.array([" ".join(names[each]) for each in words], object)[example]
    labels = np.array(["pets", "water"])[subjects[example]]
    values = (30 * np.eye(6)[words.ravel()] + rng.normal(size=(words.size, 6)) for _ in range(2))
    return [dl.Representation(name, next(values), labels, **known) for name in ("early", "late")]
