"""A guess at the least eigenvalue, by the Lanczos process."""

import math

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from convex_apps.core.types import Matrix


def least_eigenvalue(A: Matrix, steps: int) -> float:
    """An estimate from above, which proves nothing."""
    q = np.random.default_rng(0).standard_normal(A.shape[0]).astype(A.dtype)
    q, previous = q / np.linalg.norm(q), np.zeros_like(q)
    diagonal, beside = [], [0.0]
    for _ in range(min(steps, len(q))):
        w = A @ q - beside[-1] * previous
        diagonal.append(float(w @ q))
        w -= diagonal[-1] * q
        beside.append(float(np.linalg.norm(w)))
        if not 0 < beside[-1] < math.inf:
            break
        q, previous = w / beside[-1], q
    return float(eigvalsh_tridiagonal(diagonal, beside[1:-1], select="i", select_range=(0, 0))[0])
