"""Blocks of a kernel matrix, and its products with vectors, with bounds on their error.

A and B hold points as rows, dense or CSR. Precomputed kernels never come here.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from convex_apps.classification.kernels import RBF, Exponential, Function, Kernel, Polynomial
from convex_apps.classification.rows import dense, squared_lengths
from convex_apps.core import checks
from convex_apps.core.types import Floats, Matrix
from convex_apps.linalg.roundoff import error_bound, up

TILE = 512  # the order of a block that stays in cache
EXP_OPERATIONS = 8  # `exp` is taken to err by at most 4 units in the last place, which is 8 roundings


def block(kernel: Kernel, A: Matrix, B: Matrix) -> Floats:
    """The dense matrix `K(A, B)`."""
    if isinstance(kernel, Function):
        return checks.floats("kernel(A, B)", kernel.function(A, B), (A.shape[0], B.shape[0]))
    if isinstance(kernel, RBF | Exponential):
        squares = _squared_distances(A, B)
        return np.exp(-kernel.gamma * (squares if isinstance(kernel, RBF) else np.sqrt(squares)))
    products = dense(A @ B.T)
    return (kernel.gamma * products + kernel.coef0) ** kernel.degree if isinstance(kernel, Polynomial) else products


def lengths(kernel: Kernel, A: Matrix) -> Floats:
    """At least `sqrt K(x, x)`, for each row x."""
    if isinstance(kernel, RBF | Exponential):
        return np.ones(A.shape[0])
    if isinstance(kernel, Function):
        squares = np.concatenate([np.abs(block(kernel, A[part], A[part]).diagonal()) for part in _tiles(A)])
    elif isinstance(kernel, Polynomial):
        squares = (kernel.gamma * up(squared_lengths(A), A.shape[1]) + kernel.coef0) ** kernel.degree
    else:
        squares = squared_lengths(A)
    return up(np.sqrt(up(squares, _operations(kernel, A))))


def apply(kernel: Kernel, A: Matrix, B: Matrix, V: Floats) -> Floats:
    """`K(A, B) @ V`, for a vector or a matrix V, in bounded memory."""
    values = np.zeros((A.shape[0], *V.shape[1:]))
    for right in _tiles(B):
        centres = B[right]
        for left in _tiles(A):
            values[left] += block(kernel, A[left], centres) @ V[right]
    return values


def product(kernel: Kernel, A: Matrix, B: Matrix, V: Floats) -> tuple[Floats, Floats]:
    """`K(A, B) @ V` for a matrix V, and a bound on each entry's distance from that of the exact kernel."""
    terms = min(len(V), TILE + len(V) // TILE + 1)
    sizes = np.outer(lengths(kernel, A), lengths(kernel, B) @ np.abs(V))  # by the Cauchy-Schwarz inequality
    return apply(kernel, A, B, V), error_bound(sizes, _operations(kernel, A) + terms)


def assumptions(kernel: Kernel) -> tuple[str, ...]:
    """What the error bound of `product` takes on trust."""
    if isinstance(kernel, Function):
        return ("the kernel function is symmetric and positive semidefinite, and its values are exact",)
    return ("exp errs by at most 4 units in the last place",) if isinstance(kernel, RBF | Exponential) else ()


def _operations(kernel: Kernel, A: Matrix) -> int:
    """The roundings in one entry, relative to `sqrt(K(x, x) K(z, z))`.

    A relative error e in t moves `exp(-t)` by less than e, since `t exp(-t) < 1`.
    """
    each = A.shape[1] + 4
    return kernel.degree * each + EXP_OPERATIONS if isinstance(kernel, Polynomial) else each + EXP_OPERATIONS


def _squared_distances(A: Matrix, B: Matrix) -> Floats:
    """From differences, which keep their digits when points are close together and far from the origin."""
    from scipy.spatial.distance import cdist

    if sp.issparse(A) and sp.issparse(B):
        used = np.union1d(np.union1d(A.indices, B.indices), [0])
        A, B = A[:, used], B[:, used]
    return np.asarray(cdist(dense(A), dense(B), "sqeuclidean"))


def _tiles(A: Matrix) -> Iterator[slice]:
    return (slice(start, start + TILE) for start in range(0, A.shape[0], TILE))
