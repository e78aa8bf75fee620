"""The Lanczos process: a guess at the least eigenvalue, and a randomized proof for where no factorization fits.

The proof runs the process as conjugate gradients, `r -= a B p` and `p = r + b p`, from a Gaussian block `p = r`.
Suppose that B has a unit eigenvector q whose eigenvalue is not positive. While every a and b is positive, the
recurrences can only lengthen the part `q'r`: by induction p's part points the same way, and each step adds a
multiple of it. Rounding takes away at most the sum of all the steps' errors. So if r becomes shorter than SHORT
less that sum, then `q'r` was shorter than SHORT at the start. It is a standard normal vector of four entries,
for which that has probability under `SHORT^4 / 8`, whatever the order of B and its spectrum.
"""

import hashlib
import math

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigvalsh_tridiagonal

from convex_apps.core.threads import parallel_map, single_blas_thread, slices
from convex_apps.core.types import Floats, Matrix, Sparse
from convex_apps.linalg.roundoff import error_bound, up

COLUMNS = 4  # they cost little more than one, and they keep SHORT far above the rounding errors
SHORT = 2.9e-4  # one test errs with probability under 1e-15, so a thousand of them stay under 1e-12
MOST_STEPS = 20_000
ASSUMPTION = "no factorization fits, so a randomized Lanczos bound stands, with failure probability under 1e-12"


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


def surely_definite(A: Sparse) -> bool:
    """Whether a symmetric float64 matrix passes the test above. One that is not positive definite all but never does.

    The start is drawn from a hash of the matrix, so that no matrix can be made to suit a start known beforehand.
    """
    B, n = sp.csr_array(A, copy=True), A.shape[0]
    diagonal, lengths = B.diagonal(), np.diff(B.indptr)
    if not (diagonal > 0).all():
        return False
    digest = hashlib.sha256()
    for part, kind in ((B.data, "<f8"), (B.indices, "<i8"), (B.indptr, "<i8")):
        digest.update(np.ascontiguousarray(part, dtype=kind).data)
    r = np.random.default_rng(int.from_bytes(digest.digest())).standard_normal((n, COLUMNS))
    with np.errstate(all="ignore"), single_blas_thread():
        # A unit diagonal speeds things up and changes no eigenvalue's sign. Its rounding counts as the product's.
        scales = diagonal**-0.5
        B.data *= np.repeat(scales, lengths) * scales[B.indices]
        return _shrinks(B, r, int(lengths.max()) + 5)


def _shrinks(B: Sparse, r: Floats, operations: int) -> bool:
    norm = float(abs(B).sum(axis=1).max())  # at least the spectral norm of |B|
    parts = [(rows, B[rows]) for rows in slices(len(r))]
    p, product = r.copy(), np.empty_like(r)
    square, errors = float(np.vdot(r, r)), 0.0

    def multiply(part: tuple[slice, Sparse]) -> None:
        product[part[0]] = part[1] @ p

    for _ in range(MOST_STEPS):
        parallel_map(multiply, parts)
        curvature, length = float(np.vdot(p, product)), math.sqrt(np.vdot(p, p))
        if not curvature > 0:
            return False
        a = square / curvature
        product *= a
        r -= product
        before, square = square, float(np.vdot(r, r))
        b = square / before
        p *= b
        p += r
        # The magnitudes of the terms in both updates. Doubling covers the rounding of these norms themselves.
        errors += 2 * error_bound((a * norm + b) * length + math.sqrt(before) + math.sqrt(square), operations)
        if not errors < SHORT:
            return False
        if up(math.sqrt(square) + errors, r.size) < SHORT:
            return True
    return False
