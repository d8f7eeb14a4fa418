"""The predictive's density, and the parts of its entropies that have no closed form."""

import math

import numpy as np

from dirichlens.arrays import Floats, Indices
from dirichlens.mixture.kernels.compiling import inline, kernel
from dirichlens.mixture.kernels.density import log_weight
from dirichlens.mixture.kernels.screening import EARLY_EXIT, close_lanes, place, screen, set_floor
from dirichlens.mixture.kernels.simd import WIDTH, doubles, fma, load, total
from dirichlens.mixture.kernels.state import BLOCK, Components, Data, Scratch, row_start

# Each component left out adds under 1e-7 to a logarithm, far below any Monte Carlo error.
_NEGLIGIBLE = 16.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4)


@inline
def _colour(
    data: Data, components: Components, component: int, noise: Floats, points: Floats, point: int
) -> float:
    """Write m + inv(V) noise / sqrt(shrink) into a row of zeros, and return its length."""
    parameters, width = components.parameters, points.shape[1]
    scale = 1 / math.sqrt(components.scalars[component].shrink)
    for i in range(data.dims):
        if data.diagonal:
            points[point, i] = scale * noise[point, i] / parameters[component, width + i]
            continue
        at, earlier = width + row_start(i), doubles(0.0)
        for j in range(0, i, WIDTH):
            earlier = fma(
                load(parameters, component * parameters.shape[1] + at + j),
                load(points, point * width + j),
                earlier,
            )
        points[point, i] = (scale * noise[point, i] - total(earlier)) / parameters[component, at + i]
    squares = 0.0
    for i in range(data.dims):
        points[point, i] += parameters[component, i]
        squares += points[point, i] ** 2
    return math.sqrt(squares)


@kernel
def overlap(
    data: Data,
    components: Components,
    scratch: Scratch,
    among: Indices,
    owners: Indices,
    noise: Floats,
    points: Floats,
    result: Floats,
) -> None:
    """Draw a point from each owner, and find log p(x) - log(the owner's term of p(x)).

    `noise` is standard normal over the root of a chi-square, and `points` starts as zeros.
    """
    for first in range(0, len(owners), BLOCK):
        size = min(BLOCK, len(owners) - first)
        for lane in range(size):
            point = first + lane
            place(
                scratch, lane, points, point, _colour(data, components, owners[point], noise, points, point)
            )
            own = scratch.lanes[lane].own = log_weight(
                data, components, scratch, owners[point], points, point
            )
            set_floor(scratch, lane, own - _NEGLIGIBLE)
            result[point] = 1.0
        close_lanes(scratch, size)
        for component in among:
            screen(data, components, scratch, component, EARLY_EXIT)
            for lane in range(size if components.scalars[component].open else 0):
                if components.scalars[component].open >> lane & 1 and component != owners[first + lane]:
                    rival = log_weight(data, components, scratch, component, points, first + lane)
                    result[first + lane] += math.exp(min(rival - scratch.lanes[lane].own, 700.0))
        for point in range(first, first + size):
            result[point] = math.log(result[point])


@kernel
def log_densities(
    data: Data,
    components: Components,
    scratch: Scratch,
    among: Indices,
    points: Floats,
    norms: Floats,
    result: Floats,
) -> None:
    """log p(x) of new points. Fastest with large components first, and with like points side by side."""
    for first in range(0, len(points), BLOCK):
        size = min(BLOCK, len(points) - first)
        for lane in range(size):
            place(scratch, lane, points, first + lane, norms[first + lane])
            set_floor(scratch, lane, -math.inf)
            result[first + lane] = -math.inf
        close_lanes(scratch, size)
        for component in among:
            screen(data, components, scratch, component, EARLY_EXIT)
            for lane in range(size if components.scalars[component].open else 0):
                point = first + lane
                if components.scalars[component].open >> lane & 1 or result[point] == -math.inf:
                    term = log_weight(data, components, scratch, component, points, point)
                    result[point] = np.logaddexp(result[point], term)
                    set_floor(scratch, lane, result[point] - _NEGLIGIBLE)


@kernel
def marginal_entropy(log_heights: Floats, locations: Floats, scales: Floats, df: Floats) -> float:
    """The entropy of a mixture of one-dimensional t densities, whose terms peak at exp(`log_heights`).

    Gauss-Legendre quadrature, on steps that shrink to a component's scale near it, however narrow it is.
    """
    left, right = math.inf, -math.inf
    for k in range(len(df)):
        reach = scales[k] * max(10.0, 10 ** (10 / df[k]))
        left, right = min(left, locations[k] - reach), max(right, locations[k] + reach)
    entropy = 0.0
    while left < right:
        step = math.inf
        for k in range(len(df)):
            step = min(step, max(scales[k], abs(left - locations[k]) / 2))
        for node in range(len(_NODES)):
            x, density = left + step * (1 + _NODES[node]) / 2, 0.0
            for k in range(len(df)):
                z = (x - locations[k]) / scales[k]
                density += math.exp(log_heights[k] - (df[k] + 1) / 2 * math.log(1 + z * z / df[k]))
            if density > 0:
                entropy -= step / 2 * _WEIGHTS[node] * density * math.log(density)
        left += step
    return entropy
