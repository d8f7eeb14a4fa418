"""A component's predictive density and its evidence, in float64."""

import math

from dirichlens.arrays import Floats
from dirichlens.mixture.kernels.compiling import inline, routine
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, load, not_above, product, store, total
from dirichlens.mixture.kernels.state import DIFFERENCE, WHITENED, Components, Data, Scratch

# Taking out a row that shrinks |S| by more than this would cancel too many digits.
_FRAGILE = 1e-5


@routine
def _full_stretch(
    points: Floats, row: int, parameters: Floats, component: int, vectors: Floats, weight: float
) -> float:
    width = points.shape[1]
    origin = component * parameters.shape[1]
    for j in range(0, width, WIDTH):
        store(vectors, DIFFERENCE * width + j, load(points, row * width + j) - load(parameters, origin + j))
    at = origin + width
    distance = 0.0
    for i in range(0, width, 4):
        length = (i | 7) + 1
        a = b = c = d = doubles(0.0)
        for j in range(0, length, WIDTH):
            x = load(vectors, DIFFERENCE * width + j)
            a = fma(load(parameters, at + j), x, a)
            b = fma(load(parameters, at + length + j), x, b)
            c = fma(load(parameters, at + 2 * length + j), x, c)
            d = fma(load(parameters, at + 3 * length + j), x, d)
        at += 4 * length
        p, q, r, s = total(a), total(b), total(c), total(d)
        vectors[WHITENED, i], vectors[WHITENED, i + 1] = p, q
        vectors[WHITENED, i + 2], vectors[WHITENED, i + 3] = r, s
        distance += (p * p + q * q) + (r * r + s * s)
    ratio = 1 + weight * distance
    return math.log(ratio) if ratio > _FRAGILE else -math.inf


@routine
def _diagonal_stretch(
    points: Floats, row: int, parameters: Floats, component: int, vectors: Floats, weight: float
) -> float:
    width = points.shape[1]
    origin = component * parameters.shape[1]
    one = ratios = doubles(1.0)
    result = 0.0
    for j in range(0, width, WIDTH):
        difference = load(points, row * width + j) - load(parameters, origin + j)
        z = difference * load(parameters, origin + width + j)
        store(vectors, DIFFERENCE * width + j, difference)
        store(vectors, WHITENED * width + j, z)
        ratio = fma(doubles(weight) * z, z, one)
        if not_above(ratio, doubles(_FRAGILE)):
            return -math.inf
        ratios = ratios * ratio
        # One logarithm serves many columns, for as long as their product stays far from overflow.
        if not_above(doubles(1e16), ratios) | not_above(ratios, doubles(1e-16)):
            result += math.log(product(ratios))
            ratios = one
    return result + math.log(product(ratios))


@inline
def stretch(
    data: Data,
    components: Components,
    scratch: Scratch,
    component: int,
    points: Floats,
    row: int,
    weight: float,
) -> float:
    """log |S + weight (x - m)(x - m)'| - log |S|, or minus infinity if that cannot be trusted."""
    if data.diagonal:
        return _diagonal_stretch(points, row, components.parameters, component, scratch.vectors, weight)
    return _full_stretch(points, row, components.parameters, component, scratch.vectors, weight)


@inline
def log_weight(
    data: Data, components: Components, scratch: Scratch, component: int, points: Floats, row: int
) -> float:
    """log n t(x), for a point that is not in the component."""
    scalars = components.scalars[component]
    growth = stretch(data, components, scratch, component, points, row, scalars.shrink)
    return float(scalars.log_weight + scalars.base - scalars.slope * growth)


@inline
def new_log_weight(data: Data, log_alpha: float, row: int) -> float:
    """log alpha t_0(x), for a row that has a component to itself."""
    return float(log_alpha + data.rows[row].alone)


@inline
def leaving_weight(data: Data, count: int) -> float:
    """The weight with which a row's outer product leaves the S of a component of `count` rows."""
    return -(data.kappa + count) / (data.kappa + (count - 1))


@inline
def own_log_weight(data: Data, components: Components, component: int, shrinkage: float) -> float:
    """log n t(x) of a row's own component without it, from the `stretch` of taking it out."""
    scalars = components.scalars[component]
    size = data.sizes[scalars.count - 1]
    return float(size.log + size.constant - scalars.log_det / 2 + (scalars.slope - 1) * shrinkage)


@inline
def log_evidence(data: Data, components: Components, component: int) -> float:
    """The component's factor in the joint: (n - 1)! times the marginal likelihood of its rows."""
    scalars = components.scalars[component]
    return float(data.sizes[scalars.count].evidence - (data.nu + scalars.count) / 2 * scalars.log_det)
