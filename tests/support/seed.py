"""Putting data into a store without an upload."""

import numpy as np

from dirichlens_store import experiments, representations


def add_representation(store, X, labels=None, images=None, experiment_id=None, name="layer", **fields):
    stored = representations.save(store, np.asarray(X), labels=labels, images=images)
    with store.write() as session:
        experiment_id = experiment_id or experiments.create(session, name).id
        return representations.add(session, experiment_id, name, stored, **fields)


def blobs(rows=90, columns=3, seed=0):
    """Three groups of rows around random centres, and the group of each."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 3
    return 8 * random.normal(size=(3, columns))[labels] + random.normal(size=(rows, columns)), labels
