"""Build a component's factor from its rows, and change it by one row."""

import math

from dirichlens.arrays import Floats, Indices
from dirichlens.mixture.kernels.compiling import LANES, constant, inline, kernel, routine
from dirichlens.mixture.kernels.density import leaving_weight, stretch
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, load, repeat, root, store, total
from dirichlens.mixture.kernels.state import (
    AFTER,
    BEFORE,
    CHUNK,
    DIFFERENCE,
    EARLIER_SCALE,
    OWN_SCALE,
    SUM,
    WHITENED,
    Components,
    Data,
    Scratch,
    row_start,
)

JOIN, LEAVE = constant(1), constant(-1)
# Without AVX-512 a vector takes two registers, and eight sums would leave none for their terms.
_TILE = LANES // 2
_FEW_ROWS = 4


@inline
def _refresh_scalars(data: Data, components: Components, component: int) -> None:
    scalars = components.scalars[component]
    kappa = data.kappa + scalars.count
    scalars.base = data.sizes[scalars.count].constant - scalars.log_det / 2
    scalars.slope = (data.nu + scalars.count + 1) / 2
    scalars.shrink = kappa / (kappa + 1)
    scalars.log_weight = data.sizes[scalars.count].log


@routine
def refresh_coarse(data: Data, components: Components, component: int) -> None:
    """Round the component to float32, and bound the error of a distance computed from that copy."""
    parameters, width = components.parameters, data.values.shape[1]
    origin = component * parameters.shape[1]
    mean = factor = doubles(0.0)
    for j in range(origin, origin + width, WIDTH):
        mean = fma(load(parameters, j), load(parameters, j), mean)
    if data.diagonal:
        for j in range(origin, origin + 2 * width, WIDTH):
            store(components.coarse, j, load(parameters, j))
    else:
        at = origin + width
        for i in range(data.dims):
            offset = squares = doubles(0.0)
            for j in range(origin, origin + i + 1, WIDTH):
                entries = load(parameters, at)
                store(components.coarse, at, entries)
                offset, squares = fma(entries, load(parameters, j), offset), fma(entries, entries, squares)
                at += WIDTH
            components.coarse[component, i] = -total(offset)
            factor = factor + squares
    scalars = components.scalars[component]
    scalars.norm = math.sqrt(total(mean))
    # A dot product of `width` terms errs by at most width * 2^-24 * |a| |b|, and the sum of squares by half
    # as much. A diagonal V has no dot products and no entry above 1.
    size = 1.0 if data.diagonal else math.sqrt(total(factor))
    scalars.error = (width + 8) * 2.0**-23 * size


@routine
def _add_outer_products(square: Floats, vectors: Floats, count: int) -> None:
    """Add those of the first `count` vectors to the upper triangle, a tile of `_TILE` x 8 at a time."""
    width = vectors.shape[1]
    for i in range(0, width, _TILE):
        for j in range(i - i % WIDTH, width, WIDTH):
            a = b = c = d = e = f = g = h = doubles(0.0)
            for at in range(0, count * width, width):
                x = load(vectors, at + j)
                a, b = fma(repeat(vectors, at + i), x, a), fma(repeat(vectors, at + i + 1), x, b)
                c, d = fma(repeat(vectors, at + i + 2), x, c), fma(repeat(vectors, at + i + 3), x, d)
                if _TILE == 8:
                    e, f = fma(repeat(vectors, at + i + 4), x, e), fma(repeat(vectors, at + i + 5), x, f)
                    g, h = fma(repeat(vectors, at + i + 6), x, g), fma(repeat(vectors, at + i + 7), x, h)
            at = i * width + j
            for sums in (a, b, c, d, e, f, g, h)[:_TILE]:
                store(square, at, load(square, at) + sums)
                at += width


@routine
def _invert(square: Floats, parameters: Floats, component: int, dims: int) -> float:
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
            store(
                parameters,
                component * parameters.shape[1] + at + j,
                doubles(scale) * load(square, p * width + j),
            )
        parameters[component, at + p] = scale
        for j in range(p + 1, (p | 7) + 1):
            parameters[component, at + j] = 0.0
    return log_det


@routine
def _grow(data: Data, components: Components, scratch: Scratch, component: int, rows: Indices) -> None:
    """Let a few rows join the prior one by one, which costs far less than factoring a dense matrix."""
    parameters, scalars, width = components.parameters, components.scalars[component], data.values.shape[1]
    for j in range(0, parameters.shape[1], WIDTH):
        store(parameters, component * parameters.shape[1] + j, doubles(0.0))
    for i in range(data.dims):
        parameters[component, width + row_start(i) + i] = 1.0
    scalars.count, scalars.log_det = 0, 0.0
    _refresh_scalars(data, components, component)
    for row in rows:
        change(data, components, scratch, component, row, JOIN)
    scalars.changed = 0
    refresh_coarse(data, components, component)


@kernel
def build(data: Data, components: Components, scratch: Scratch, component: int, rows: Indices) -> None:
    """Build the component from `rows`. The result depends on nothing else, to the last bit."""
    values, vectors, square, parameters = data.values, scratch.vectors, scratch.square, components.parameters
    width, count = values.shape[1], len(rows)
    origin = component * parameters.shape[1]
    if _FEW_ROWS * count < data.dims and not data.diagonal:
        _grow(data, components, scratch, component, rows)
        return
    kappa = data.kappa + count
    for j in range(0, square.size, WIDTH):
        store(square, j, doubles(0.0))
    for j in range(0, width, WIDTH):
        store(vectors, SUM * width + j, doubles(0.0))
    for row in rows:
        for j in range(0, width, WIDTH):
            store(vectors, SUM * width + j, load(vectors, SUM * width + j) + load(values, row * width + j))
    for j in range(0, width, WIDTH):
        store(parameters, origin + j, load(vectors, SUM * width + j) / doubles(kappa))
        store(vectors, j, load(parameters, origin + j) * doubles(math.sqrt(data.kappa)))

    # S = I + kappa0 m m' + the sum of (x - m)(x - m)': every term is positive, so nothing cancels.
    filled = 1
    for position in range(count + 1):
        if position < count:
            for j in range(0, width, WIDTH):
                store(
                    vectors,
                    filled * width + j,
                    load(values, rows[position] * width + j) - load(parameters, origin + j),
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

    scalars = components.scalars[component]
    scalars.count, scalars.changed, scalars.log_det = count, 0, 0.0
    for j in range(data.dims):
        i = 0 if data.diagonal else j
        square[i, j] += 1
        if data.diagonal:
            scalars.log_det += math.log(square[0, j])
            parameters[component, width + j] = 1 / math.sqrt(square[0, j])
    if not data.diagonal:
        scalars.log_det = _invert(square, parameters, component, data.dims)
    _refresh_scalars(data, components, component)
    refresh_coarse(data, components, component)


@routine
def _rotate(parameters: Floats, component: int, vectors: Floats, weight: float) -> None:
    """Turn V into that of S + weight d d', given z = V d.

    With t_i = 1 + weight (z_0^2 + ... + z_{i-1}^2), row i becomes
    sqrt(t_i / t_{i+1}) (V_i - weight z_i / t_i (z_0 V_0 + ... + z_{i-1} V_{i-1})).
    """
    width = vectors.shape[1]
    t = 1.0
    for i in range(width):
        vectors[BEFORE, i] = t
        t += weight * vectors[WHITENED, i] * vectors[WHITENED, i]
        vectors[AFTER, i] = t
    for j in range(0, width, WIDTH):
        before = load(vectors, BEFORE * width + j)
        scale = root(before / load(vectors, AFTER * width + j))
        store(vectors, OWN_SCALE * width + j, scale)
        store(
            vectors,
            EARLIER_SCALE * width + j,
            doubles(-weight) * scale * load(vectors, WHITENED * width + j) / before,
        )
    for j in range(0, width, WIDTH):
        earlier = doubles(0.0)
        at = component * parameters.shape[1] + width + row_start(j) + j
        for i in range(j, width):
            entries = load(parameters, at)
            scaled = repeat(vectors, OWN_SCALE * width + i) * entries
            store(parameters, at, fma(repeat(vectors, EARLIER_SCALE * width + i), earlier, scaled))
            earlier = fma(repeat(vectors, WHITENED * width + i), entries, earlier)
            at += (i | 7) + 1


@routine
def change(data: Data, components: Components, scratch: Scratch, component: int, row: int, step: int) -> None:
    """Let a row `JOIN` or `LEAVE`. The float32 copy is left as it was."""
    scalars, parameters, vectors = components.scalars[component], components.parameters, scratch.vectors
    width, origin = data.values.shape[1], component * parameters.shape[1]
    weight = scalars.shrink if step > 0 else leaving_weight(data, scalars.count)
    scalars.log_det += stretch(data, components, scratch, component, data.values, row, weight)
    scalars.count += step
    scalars.changed = 1
    shift = doubles(step / (data.kappa + scalars.count))
    for j in range(0, width, WIDTH):
        store(
            parameters,
            origin + j,
            fma(shift, load(vectors, DIFFERENCE * width + j), load(parameters, origin + j)),
        )
        if data.diagonal:
            z = load(vectors, WHITENED * width + j)
            growth = root(fma(doubles(weight) * z, z, doubles(1.0)))
            store(parameters, origin + width + j, load(parameters, origin + width + j) / growth)
    if not data.diagonal:
        _rotate(parameters, component, vectors, weight)
    _refresh_scalars(data, components, component)
