"""Newton systems `(Diag(diagonal) + A' Diag(D) A) u = r`, where A is some rows of X with a column of ones for b."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from convex_apps.core.types import Floats, Ints, Matrix

Solve = Callable[[Floats], Floats]

DIRECT_ORDER = 4000  # the largest matrix that is factored: 128 MB, and well under a second
BLOCK_ENTRIES = 2**20  # of the rows that are copied at a time to form a Gram matrix
SCATTERS = 1e8  # additions between two looks at the clock
SPARSE_SHARE = 0.15  # of nonzeros, above which dense matrix products beat scattered additions
RIDGE = 1e-15  # added to a unit diagonal, and raised until rounding no longer breaks the factorization


def cholesky(H: Floats) -> Solve:
    """A solver for a positive definite matrix, of which the lower triangle is read."""
    diagonal, ridge = H.diagonal().copy(), RIDGE
    while ridge < 1:
        np.fill_diagonal(H, diagonal * (1 + ridge))
        factor, info = lapack.dpotrf(H.T, lower=False, clean=False)
        if info == 0:
            return lambda r: np.asarray(lapack.dpotrs(factor, r, lower=False)[0])
        ridge *= 30
    raise np.linalg.LinAlgError("a Newton system left floating-point range")


def weighted_gram(X: Matrix, rows: Ints, D: Floats, tick: Callable[[], None]) -> Floats:
    """The lower triangle of `A' Diag(D) A`, where A is those rows of X with a column of ones appended."""
    n, d = X.shape
    H = np.zeros((d + 1, d + 1))
    if sp.issparse(X) and X.nnz < SPARSE_SHARE * n * d:
        from convex_apps.classification.engine.loops import add_outer_products, unsigned

        height = int(SCATTERS / (1 + X.nnz / n) ** 2) + 1
        for start in range(0, len(rows), height):
            tick()
            add_outer_products(*unsigned(X), rows[start : start + height], D[start : start + height], H)
        return H
    height = max(BLOCK_ENTRIES // d, d)
    for start in range(0, len(rows), height):
        tick()
        A, root = X[rows[start : start + height]], np.sqrt(D[start : start + height])
        A = A.toarray() if sp.issparse(A) else A
        A *= root[:, None]
        H[:d, :d] += A.T @ A
        H[d, :d] += root @ A
    H[d, d] = D.sum()
    return H


def direct(X: Matrix, rows: Ints, D: Floats, diagonal: Floats, intercept: bool, tick: Callable[[], None]) -> Solve:
    """By factorization. Without an intercept, the step in b is zero."""
    return factored(weighted_gram(X, rows, D, tick), diagonal, intercept)


def factored(H: Floats, diagonal: Floats, intercept: bool) -> Solve:
    """The same, from a weighted Gram matrix, which it overwrites."""
    H.ravel()[:: len(H) + 1] += diagonal
    if not intercept:
        H[-1], H[-1, -1] = 0, 1
    solve = cholesky(H)
    return solve if intercept else lambda r: solve(np.append(r[:-1], 0.0))


def by_rows(X: Matrix, gram: Floats, D: Floats) -> Solve:
    """For all rows, a unit diagonal and no intercept, by Woodbury's identity and `gram = X X'`."""
    root = np.sqrt(D)
    solve = cholesky(np.eye(len(D)) + root[:, None] * gram * root)
    return lambda r: np.append(r[:-1] - (root * solve(root * (X @ r[:-1]))) @ X, 0.0)


def penalty(X: Matrix) -> Floats:
    """The curvature of `||w||^2 / 2` in w and b."""
    return np.append(np.ones(X.shape[1]), 0.0)


def iterative(
    X: Matrix,
    rows: Ints,
    D: Floats,
    diagonal: Floats,
    intercept: bool,
    accuracy: float,
    steps: int,
    tick: Callable[[], None],
) -> Solve:
    """By conjugate gradients, in which any early stop still gives a direction of descent."""
    A = X if len(rows) == X.shape[0] else X[rows]
    At = A.T
    if sp.issparse(A):
        spread = D @ sp.csr_array((A.data**2, A.indices, A.indptr), shape=A.shape)
    else:
        spread = np.einsum("i,ij,ij->j", D, A, A)
    scaling = 1 / (diagonal + np.append(spread, D.sum() if intercept else np.inf))

    def solve(right: Floats) -> Floats:
        u, r = np.zeros_like(right), right.copy()
        p = r * scaling
        first = size = r @ p
        for _ in range(steps):
            if not size > accuracy**2 * first:
                break
            tick()
            t = D * (A @ p[:-1] + p[-1])
            q = diagonal * p + np.append(At @ t, t.sum())
            length = size / (p @ q)
            u += length * p
            r -= length * q
            z = r * scaling
            size, before = r @ z, size
            p = z + (size / before) * p
        return u

    return solve
