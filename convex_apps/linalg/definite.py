"""Proofs about eigenvalues, by factorizations that succeed.

If Cholesky's method runs to its end in floating point, its factor satisfies `L L' = A + E` with
`|E| <= gamma(k + 2) |L| |L'|`, where k is the length of a row of L (Higham, Accuracy and Stability of
Numerical Algorithms, theorem 10.3). With e the row sums of that bound, `Diag(e) - E` is diagonally dominant, and
so `A + Diag(e) >= 0` holds exactly.
"""

import math
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas, eigvalsh, lapack

from convex_apps.core.memory import require_memory
from convex_apps.core.types import Floats, Matrix
from convex_apps.linalg.roundoff import TINY, error_bound, gamma, up

DENSE_ORDER = 700  # up to here a dense factorization costs less than planning a sparse one
EIGENVALUE_ORDER = 1500  # up to here a dense eigensolver costs less than a search by factorizations
SEARCH_ACCURACY = 1e-3  # of a shift that is found by search, relative to itself


def dense_margins(A: Floats) -> Floats | None:
    """A vector e at rounding level with `A + Diag(e) >= 0`, or None. It overwrites the symmetric matrix A."""
    L, info = lapack.dpotrf(A.T if A.flags.c_contiguous else A, lower=True, clean=False, overwrite_a=True)
    if info != 0:
        return None
    np.abs(L, out=L)
    n = len(L)
    sums = blas.dtrmv(L, blas.dtrmv(L, np.ones(n), lower=True, trans=1), lower=True)
    margins: Floats = gamma(n + 2) * sums + n * n * TINY * (1 + L.diagonal().max())
    return margins if np.isfinite(margins).all() else None


def shift_prover(A: Matrix) -> Callable[[float], Floats | None]:
    """A function from t to a vector s, within rounding of t, with `A + Diag(s) >= 0`; or to None."""
    n, diagonal = A.shape[0], A.diagonal()
    analysis = None
    if sp.issparse(A) and n > DENSE_ORDER and A.nnz < n * n / 8:
        from convex_apps.linalg.sparse import Analysis

        analysis = Analysis(A)
    needed = 8.0 * n * n if analysis is None else analysis.bytes
    require_memory(needed, "The factorization that proves the bound", "Use a smaller problem.")

    def prove(t: float) -> Floats | None:
        if analysis is None:
            shifted = A.toarray() if sp.issparse(A) else A.copy()
            np.fill_diagonal(shifted, diagonal + t)
            margins = dense_margins(shifted)
        else:
            factor = analysis.factor(A, shift=t)
            margins = None if factor is None else factor.margins()
        return None if margins is None else up(t + margins + error_bound(np.abs(diagonal + t), 1), 2)

    return prove


def psd_shift(A: Matrix, resolution: float = 0.0) -> Floats:
    """A vector `s >= 0` with `A + Diag(s) >= 0`, proved, for a finite symmetric matrix, dense or sparse.

    It costs one factorization if A is positive definite. Otherwise s is close to `-lambda_min(A)` in every
    entry; the search for it ends early once it is known to within `resolution`.
    """
    n = A.shape[0]
    if n == 0:
        return np.zeros(0)
    prove = shift_prover(A)
    if (shift := prove(0.0)) is not None:
        return shift
    sums = np.asarray(abs(A).sum(axis=1))
    noise = float(gamma(math.sqrt(n)) * sums.max()) + TINY
    best: Floats = up(np.maximum(sums - 2 * np.maximum(A.diagonal(), 0) + error_bound(sums, n), 0))  # Gershgorin
    if n <= EIGENVALUE_ORDER:
        least = float(eigvalsh(A.toarray() if sp.issparse(A) else A, subset_by_index=(0, 0))[0])
        while (t := max(-least, 0) + noise) < best.max():
            if (shift := prove(t)) is not None:
                return shift
            noise *= 8
        return best
    low, high = max(resolution, noise), float(best.max())
    if low < high and (shift := prove(low)) is not None:
        return shift
    while high - low > max(resolution, SEARCH_ACCURACY * high):
        t = math.sqrt(low) * math.sqrt(high)
        if (shift := prove(t)) is None:
            low = t
        else:
            best, high = shift, t
    return best
