"""The one inner loop that SciPy has no quick way to run."""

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
