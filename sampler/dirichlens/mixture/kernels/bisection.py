"""Order rows so that neighbours in the order are neighbours in space, by repeated two-means."""

from dirichlens.arrays import Floats, Indices
from dirichlens.mixture.kernels.compiling import kernel
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, load, store, total

# The rows of `vectors`: each group's centre, and the normal of the plane between them.
_FIRST, _SECOND, _NORMAL = range(3)


@kernel
def bisect(values: Floats, metric: Floats, rows: Indices, vectors: Floats, rounds: int) -> int:
    """Reorder `rows` into two groups, seeded by the first and the last, and return the first group's size.

    `metric` weighs each column's squared difference. Three `vectors` are overwritten.
    """
    width, count = values.shape[1], len(rows)
    for j in range(width):
        vectors[_FIRST, j], vectors[_SECOND, j] = values[rows[0], j], values[rows[count - 1], j]
    size = 0
    for _ in range(rounds):
        threshold = 0.0
        for j in range(width):
            vectors[_NORMAL, j] = metric[j] * (vectors[_FIRST, j] - vectors[_SECOND, j])
            threshold += vectors[_NORMAL, j] * (vectors[_FIRST, j] + vectors[_SECOND, j]) / 2
            vectors[_FIRST, j] = vectors[_SECOND, j] = 0.0
        size = 0
        for position in range(count):
            row = rows[position]
            score = doubles(0.0)
            for j in range(0, width, WIDTH):
                score = fma(load(values, row * width + j), load(vectors, _NORMAL * width + j), score)
            side = _SECOND * width
            if total(score) > threshold:
                rows[position], rows[size] = rows[size], row
                size, side = size + 1, _FIRST * width
            for j in range(0, width, WIDTH):
                store(vectors, side + j, load(vectors, side + j) + load(values, row * width + j))
        if size == 0 or size == count:
            return count // 2
        for j in range(width):
            vectors[_FIRST, j] /= size
            vectors[_SECOND, j] /= count - size
    return size


@kernel
def arrange(values: Floats, metric: Floats, rows: Indices, ends: Indices, vectors: Floats, leaf: int) -> None:
    """Bisect `rows` until no group is larger than `leaf`. `ends` is working memory of the same length."""
    start, depth = 0, 0
    ends[0] = len(rows)
    while depth >= 0:
        count = ends[depth] - start
        if count <= leaf:
            start, depth = int(ends[depth]), depth - 1
            continue
        size = bisect(values, metric, rows[start : ends[depth]], vectors, 5)
        # Peeling off a few outliers at a time would take quadratic time.
        depth += 1
        ends[depth] = start + min(max(size, 1 + count // 16), count - 1 - count // 16)
