"""Where a restart begins. The bound has many local optima, and the start decides which is found."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.sparse import SparseEfficiencyWarning
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap

from dirichlens.arrays import Floats

# Isomap is cubic in the rows that it is fitted on, so the other rows are placed among these.
_LANDMARKS = 600


class Start(NamedTuple):
    """A first guess at the latents."""

    mean: Floats
    """Rows x latent dimensions, at the prior's scale."""
    relevance: Floats
    """Each dimension's variance in the embedding, as a share of the largest."""


def first_guess(values: Floats, latent_dims: int, restart: int, random: np.random.Generator) -> Start:
    """Embed the rows: by PCA for every fourth restart, otherwise by Isomap with random neighbourhoods.

    Isomap unrolls a curved manifold that PCA would fold, and PCA is not misled by shortcuts in noisy data.
    """
    rows, columns = values.shape
    dims = min(latent_dims, columns, rows // 4)
    landmarks = values[random.permutation(rows)[:_LANDMARKS]]
    if restart % 4 == 1:
        embedding = PCA(dims, svd_solver="full")
    else:
        neighbours = min(int(random.integers(6, 13)), rows - 1)
        embedding = Isomap(n_neighbors=neighbours, n_components=dims, eigen_solver="dense")
    with warnings.catch_warnings():
        # Separate clusters are ordinary here, and Isomap joins them as it should.
        warnings.filterwarnings("ignore", "The number of connected components")
        warnings.filterwarnings("ignore", category=SparseEfficiencyWarning)
        embedding.fit(landmarks)
    found = np.zeros((rows, latent_dims))
    found[:, :dims] = embedding.transform(values)
    # The noise parts repeated rows, and fills the dimensions that the embedding left empty.
    found += 0.01 * (found.std(axis=0).max() or 1) * random.standard_normal(found.shape)
    found -= found.mean(axis=0)
    spread = found.std(axis=0)
    return Start(found / spread, (spread / spread.max()) ** 2)
