"""An analysis with labels and images, whose right answers can be read off the row numbers."""

import numpy as np

from tests.support.seed import add_representation

NAMES = np.array(["<i>ant</i>", "=bee", "cat"])
GROUPS = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 3)) + 25 * np.eye(3)[GROUPS]
# Each image is filled with its row's number.
IMAGES = np.broadcast_to(np.arange(90, dtype=np.uint8)[:, None, None, None], (90, 4, 4, 1))


def submit(client, store, *, plain=False, **options):
    extras = {} if plain else {"labels": NAMES[GROUPS], "images": IMAGES}
    representation = add_representation(store, X, **extras)
    body = {"representation_id": representation.id, "chains": 2, "sweeps": 120, "draws": 15, "points": 200}
    body["resolution"] = 0  # The modelled rows are then X itself.
    return client.post("/api/v1/analyses", json=body | options).raise_for_status().json()["id"]
