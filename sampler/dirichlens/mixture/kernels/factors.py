"""Build a component's factor from its rows, and change it by one row."""

import math

from dirichlens.arrays import Floats, Indices
from dirichlens.mixture.kernels.compiling import constant, inline, kernel, routine
from dirichlens.mixture.kernels.density import DIFFERENCE, WHITENED, leaving_weight, stretch
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, load, repeat, root, store, total
from dirichlens.mixture.kernels.state import CHUNK, Components, Data, Scratch, row_start

JOIN, LEAVE = constant(1), constant(-1)
_FIRST, _SECOND = CHUNK + 2, CHUNK + 3


@inline
def _refresh_head(data: Data, components: Components, slot: int) -> None:
    head = components.heads[slot]
    kappa = data.kappa + head.count
    head.base = data.sizes[head.count].constant - head.log_det / 2
    head.slope = (data.nu + head.count + 1) / 2
    head.shrink = kappa / (kappa + 1)
    head.log_weight = data.sizes[head.count].log


@routine
def refresh_coarse(data: Data, components: Components, slot: int) -> None:
    """Round the component to float32, and bound the error of a distance computed from that copy."""
    bodies, width = components.bodies, data.values.shape[1]
    body = slot * bodies.shape[1]
    mean = factor = doubles(0.0)
    for j in range(body, body + width, WIDTH):
        mean = fma(load(bodies, j), load(bodies, j), mean)
    if data.diagonal:
        for j in range(body, body + 2 * width, WIDTH):
            store(components.coarse, j, load(bodies, j))
    else:
        at = body + width
        for i in range(data.dims):
            offset = squares = doubles(0.0)
            for j in range(body, body + i + 1, WIDTH):
                entries = load(bodies, at)
                store(components.coarse, at, entries)
                offset, squares = fma(entries, load(bodies, j), offset), fma(entries, entries, squares)
                at += WIDTH
            components.coarse[slot, i] = -total(offset)
            factor = factor + squares
    head = components.heads[slot]
    head.norm = math.sqrt(total(mean))
    # A dot product of `width` terms errs by at most width * 2^-24 * |a| |b|, and the sum of squares by half
    # as much. A diagonal V has no dot products and no entry above 1.
    size = 1.0 if data.diagonal else math.sqrt(total(factor))
    head.error = (width + 8) * 2.0**-23 * size


@routine
def _add_outer_products(square: Floats, vectors: Floats, count: int) -> None:
    """Add those of the first `count` vectors to the upper triangle, a tile of 8 x 8 at a time."""
    width = vectors.shape[1]
    for i in range(0, width, WIDTH):
        for j in range(i, width, WIDTH):
            a = b = c = d = e = f = g = h = doubles(0.0)
            for at in range(0, count * width, width):
                x = load(vectors, at + j)
                a, b = fma(repeat(vectors, at + i), x, a), fma(repeat(vectors, at + i + 1), x, b)
                c, d = fma(repeat(vectors, at + i + 2), x, c), fma(repeat(vectors, at + i + 3), x, d)
                e, f = fma(repeat(vectors, at + i + 4), x, e), fma(repeat(vectors, at + i + 5), x, f)
                g, h = fma(repeat(vectors, at + i + 6), x, g), fma(repeat(vectors, at + i + 7), x, h)
            at = i * width + j
            for sums in (a, b, c, d, e, f, g, h):
                store(square, at, load(square, at) + sums)
                at += width


@routine
def _invert(square: Floats, bodies: Floats, slot: int, dims: int) -> float:
    """Write V for the S in the upper triangle, and return log |S|.

    This is Gaussian elimination. The row operations, applied to the identity, collect below the diagonal.
    """
    width = square.shape[1]
    log_det = 0.0
    for p in range(dims):
        pivot = max(square[p, p], 1.0)  # as S0 = I, only rounding can make it smaller
        log_det += math.log(pivot)
        for i in range(p + 1, dims):
            multiple = -square[p, i] / pivot
            for j in range(0, width, WIDTH):
                update = fma(doubles(multiple), load(square, p * width + j), load(square, i * width + j))
                store(square, i * width + j, update)
            square[i, p] = multiple
        at, scale = width + row_start(p), 1 / math.sqrt(pivot)
        for j in range(0, p, WIDTH):
            store(bodies, slot * bodies.shape[1] + at + j, doubles(scale) * load(square, p * width + j))
        bodies[slot, at + p] = scale
        for j in range(p + 1, (p | 7) + 1):
            bodies[slot, at + j] = 0.0
    return log_det


@kernel
def build(data: Data, components: Components, scratch: Scratch, slot: int, rows: Indices) -> None:
    """Make `slot` the component of `rows`. The result depends on nothing else, to the last bit."""
    values, vectors, square, bodies = data.values, scratch.vectors, scratch.square, components.bodies
    width, count = values.shape[1], len(rows)
    body = slot * bodies.shape[1]
    kappa = data.kappa + count
    for j in range(0, square.size, WIDTH):
        store(square, j, doubles(0.0))
    for j in range(0, width, WIDTH):
        store(vectors, _FIRST * width + j, doubles(0.0))
    for row in rows:
        for j in range(0, width, WIDTH):
            store(
                vectors, _FIRST * width + j, load(vectors, _FIRST * width + j) + load(values, row * width + j)
            )
    for j in range(0, width, WIDTH):
        store(bodies, body + j, load(vectors, _FIRST * width + j) / doubles(kappa))
        store(vectors, j, load(bodies, body + j) * doubles(math.sqrt(data.kappa)))

    # S = I + kappa0 m m' + the sum of (x - m)(x - m)': every term is positive, so nothing cancels.
    filled = 1
    for position in range(count + 1):
        if position < count:
            for j in range(0, width, WIDTH):
                store(
                    vectors,
                    filled * width + j,
                    load(values, rows[position] * width + j) - load(bodies, body + j),
                )
            filled += 1
        if filled == CHUNK or position == count:
            if data.diagonal:
                for at in range(0, filled * width, width):
                    for j in range(0, width, WIDTH):
                        store(square, j, fma(load(vectors, at + j), load(vectors, at + j), load(square, j)))
            else:
                _add_outer_products(square, vectors, filled)
            filled = 0

    head = components.heads[slot]
    head.count, head.changed, head.trace, head.log_det = count, 0, 0.0, 0.0
    for j in range(data.dims):
        i = 0 if data.diagonal else j
        square[i, j] += 1
        head.trace += square[i, j]
        if data.diagonal:
            head.log_det += math.log(square[0, j])
            bodies[slot, width + j] = 1 / math.sqrt(square[0, j])
    if not data.diagonal:
        head.log_det = _invert(square, bodies, slot, data.dims)
    _refresh_head(data, components, slot)
    refresh_coarse(data, components, slot)


@routine
def _rotate(bodies: Floats, slot: int, vectors: Floats, weight: float) -> None:
    """Turn V into that of S + weight d d', given z = V d.

    With t_i = 1 + weight (z_0^2 + ... + z_{i-1}^2), row i becomes
    sqrt(t_i / t_{i+1}) (V_i - weight z_i / t_i (z_0 V_0 + ... + z_{i-1} V_{i-1})).
    """
    width = vectors.shape[1]
    t = 1.0
    for i in range(width):
        vectors[_FIRST, i] = t
        t += weight * vectors[WHITENED, i] * vectors[WHITENED, i]
        vectors[_SECOND, i] = t
    for j in range(0, width, WIDTH):
        before = load(vectors, _FIRST * width + j)
        scale = root(before / load(vectors, _SECOND * width + j))
        store(vectors, _FIRST * width + j, scale)
        store(
            vectors,
            _SECOND * width + j,
            doubles(-weight) * scale * load(vectors, WHITENED * width + j) / before,
        )
    for j in range(0, width, WIDTH):
        earlier = doubles(0.0)
        at = slot * bodies.shape[1] + width + row_start(j) + j
        for i in range(j, width):
            entries = load(bodies, at)
            scaled = repeat(vectors, _FIRST * width + i) * entries
            store(bodies, at, fma(repeat(vectors, _SECOND * width + i), earlier, scaled))
            earlier = fma(repeat(vectors, WHITENED * width + i), entries, earlier)
            at += (i | 7) + 1


@routine
def change(data: Data, components: Components, scratch: Scratch, slot: int, row: int, step: int) -> None:
    """Let a row `JOIN` or `LEAVE`. The float32 copy is left as it was."""
    head, bodies, vectors = components.heads[slot], components.bodies, scratch.vectors
    width, body = data.values.shape[1], slot * bodies.shape[1]
    weight = head.shrink if step > 0 else leaving_weight(data, head.count)
    head.log_det += stretch(data, components, scratch, slot, data.values, row, weight)
    head.count += step
    head.changed = 1
    shift = doubles(step / (data.kappa + head.count))
    for j in range(0, width, WIDTH):
        store(bodies, body + j, fma(shift, load(vectors, DIFFERENCE * width + j), load(bodies, body + j)))
        if data.diagonal:
            z = load(vectors, WHITENED * width + j)
            growth = root(fma(doubles(weight) * z, z, doubles(1.0)))
            store(bodies, body + width + j, load(bodies, body + width + j) / growth)
    if not data.diagonal:
        _rotate(bodies, slot, vectors, weight)
    _refresh_head(data, components, slot)
