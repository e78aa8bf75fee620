"""The inner loops for which SciPy has no quick way."""

import numpy as np

from convex_apps.core.jit import fast_kernel
from convex_apps.core.types import Floats, Ints


@fast_kernel
def add_gram(starts: Ints, columns: Ints, values: Floats, d: Floats, N: Floats) -> None:
    """Add `A' Diag(d) A` to the lower triangle of N, for a CSR matrix A with sorted rows."""
    for row in range(len(d)):
        first = np.uint64(starts[row])  # unsigned, so that no index is tested for being negative
        for i in range(first, np.uint64(starts[row + 1])):
            target, weight = N[np.uint64(columns[i])], d[row] * values[i]
            for j in range(first, i + np.uint64(1)):
                target[np.uint64(columns[j])] += weight * values[j]


@fast_kernel
def add_product(starts: Ints, links: Ints, d: Floats, v: Floats, out: Floats) -> None:
    """Add `R Diag(d) R' v` to `out` for a CSC matrix of ones, in a single pass that reads only its pattern."""
    for path in range(len(d)):
        first, last, price = np.uint64(starts[path]), np.uint64(starts[path + 1]), 0.0
        for k in range(first, last):
            price += v[np.uint64(links[k])]
        price *= d[path]
        for k in range(first, last):
            out[np.uint64(links[k])] += price
