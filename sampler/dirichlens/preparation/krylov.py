"""The leading axes of a large matrix, by randomised block Krylov iteration (Musco and Musco 2015).

Power iteration keeps only its last block. Keeping them all gives better axes from half as many passes.
"""

import numpy as np
from scipy import linalg

from dirichlens.arrays import Array, Floats

_NARROWEST_BLOCK = 32
_ORTHOGONAL, _MOST_ROUNDS = 1e-6, 10


def leading_axes(matrix: Array, count: int, *, blocks: int) -> Floats:
    """Columns x `count`: the first right singular vectors of a float32 matrix, from 2 `blocks` - 1 passes."""
    width = max(count, _NARROWEST_BLOCK)
    sketch = matrix.astype(np.float64) if len(matrix) <= blocks * width else _sketch(matrix, width, blocks)
    leading = np.linalg.eigh(sketch @ sketch.T)[1][:, : -count - 1 : -1]
    return _orthonormal(leading.T @ sketch).T


def _sketch(matrix: Array, width: int, blocks: int) -> Floats:
    """Q A, where the rows of Q are an orthonormal basis of R, R A A', R (A A')^2, ... for a random R."""
    basis = np.empty((blocks, width, len(matrix)), np.float32)
    sketch = np.empty((blocks, width, matrix.shape[1]))
    block = np.random.default_rng(0).standard_normal(basis.shape[1:], np.float32)
    for number in range(blocks):
        block = _apart(block, basis[:number].reshape(-1, len(matrix)))
        basis[number], seen = block, block @ matrix
        sketch[number] = seen
        if number + 1 < blocks:
            block = seen @ matrix.T
    return sketch.reshape(-1, matrix.shape[1])


def _apart(block: Array, earlier: Array) -> Array:
    """Orthonormal, and orthogonal to `earlier`. If those nearly span it, rounding makes that take rounds."""
    overlap = block @ earlier.T
    for _ in range(_MOST_ROUNDS):
        block = _orthonormal(block - overlap @ earlier)
        overlap = block @ earlier.T
        if np.abs(overlap).max(initial=0) < _ORTHOGONAL:
            break
    return block


def _orthonormal(rows: Array) -> Array:
    return np.asarray(linalg.qr(rows.T, mode="economic", overwrite_a=True, check_finite=False)[0].T)
