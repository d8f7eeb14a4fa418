"""Logarithms and exponentials of float64 vectors, to about 1e-15. The C library has only scalar ones."""

import math
from typing import Any

from dirichlens.mixture.kernels.compiling import inline
from dirichlens.mixture.kernels.simd import doubles, exponent, fma, larger, power_of_two

_LOG_TWO = math.log(2)
# log 2 in two parts, the first so short that its multiples are exact.
_LOG_TWO_HIGH, _LOG_TWO_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
# Adding this to a small number and taking it away again rounds to an integer.
_ROUNDER = 1.5 * 2.0**52
_ATANH_SERIES = tuple(2 / k for k in range(19, 0, -2))
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(12, -1, -1))


@inline
def log(x: Any) -> Any:
    """For x from 1 to 1e300. With x = 2^n m, log m = 2 atanh((m - 1) / (m + 1))."""
    n = exponent(x * doubles(math.sqrt(2)))
    m = x * power_of_two(doubles(0.0) - n)
    z = (m - doubles(1.0)) / (m + doubles(1.0))
    series = doubles(0.0)
    for coefficient in _ATANH_SERIES:
        series = fma(series, z * z, doubles(coefficient))
    return fma(n, doubles(_LOG_TWO), z * series)


@inline
def exp(x: Any) -> Any:
    """For x up to 700. Anything below -700 counts as -700."""
    x = larger(x, doubles(-700.0))
    n = fma(x, doubles(1 / _LOG_TWO), doubles(_ROUNDER)) - doubles(_ROUNDER)
    rest = fma(n, doubles(-_LOG_TWO_LOW), fma(n, doubles(-_LOG_TWO_HIGH), x))
    series = doubles(0.0)
    for coefficient in _EXP_SERIES:
        series = fma(series, rest, doubles(coefficient))
    return series * power_of_two(n)
