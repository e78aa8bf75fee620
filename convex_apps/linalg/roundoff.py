"""Bounds on rounding error in float64.

A result that passes through at most k operations, in any order and fused or not, errs by at most
`gamma(k)` times the sum of its terms' magnitudes (Higham, Accuracy and Stability of Numerical Algorithms, ch. 3).
"""

import math
from typing import Any, TypeVar, cast

import numpy as np

from convex_apps.core.types import Floats

T = TypeVar("T", float, Floats)

UNIT = 2.0**-53  # the relative error of one operation
TINY = 2.0**-1022  # more than the absolute error of one that underflows


def gamma(operations: Any) -> Any:
    """More than `k u / (1 - k u)`. The excess pays for the rounding of the error bound itself."""
    return (operations + 2) * UNIT * 1.001


def error_bound(magnitude: T, operations: Any) -> T:
    """The error of a sum of products, whose magnitudes add up to `magnitude`, underflow included."""
    return cast(T, gamma(operations) * magnitude + operations * TINY)


def up(value: T, operations: Any = 1) -> T:
    """At least the exact value of a result that carries the relative error of so many operations."""
    return value + error_bound(abs(value), operations)


def down(value: T, operations: Any = 1) -> T:
    """At most that exact value."""
    return value - error_bound(abs(value), operations)


def enclose_sum(terms: Floats, operations: Any = 0) -> tuple[float, float]:
    """Bounds on a sum of terms that each carry the relative error of so many operations.

    The sum is taken in blocks, so that its own error grows with the square root of their number only.
    """
    if not terms.any() and not np.any(operations):
        return 0.0, 0.0
    width = math.isqrt(terms.size) + 1
    total = float(np.add.reduceat(terms.ravel(), np.arange(0, terms.size, width)).sum())
    error = float(np.sum(error_bound(np.abs(terms), operations + 2 * width)))
    return down(total - error), up(total + error)


def power_of_two(value: float) -> float:
    """The power of two just above `value`, or 1 for 0. Dividing by it rescales without rounding."""
    return math.ldexp(1.0, math.frexp(value)[1])
