"""The linear systems of both Newton methods, `(sum A' Diag(d) A + Diag(e)) x = b`, with an unknown for each link."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from convex_apps.core.memory import require_memory
from convex_apps.core.threads import parallel_map, slices
from convex_apps.core.types import Floats, Ints, Sparse
from convex_apps.network.data import NetworkData

Solver = Callable[[Floats], Floats]

DENSE_LINKS = 3000  # up to here a dense factorization takes a fraction of a second
COMPILED_ENTRIES = 20_000  # fewer entries than this do not repay loading a kernel
STREAMED_ENTRIES = 2_000_000  # from here on memory limits a product, and a kernel that reads less repays loading
SHIFTS = (1e-14, 1e-11, 1e-8, 1e-5)  # of the unit diagonal; links in series with the same flows make it singular


def factorize(terms: Sequence[tuple[Sparse, Floats]], diagonal: Floats) -> Solver:
    """A direct solver. Scaling to a unit diagonal makes it indifferent to prices that are many decades apart."""
    m = len(diagonal)
    if m > DENSE_LINKS:
        return _sparse(terms, diagonal)
    N = np.diag(diagonal)
    for A, d in terms:
        if A.nnz < COMPILED_ENTRIES:
            N += (A.T @ scale_rows(A, d)).toarray()
        else:
            from convex_apps.network.engine.kernels import add_gram

            A = A.tocsr()
            A.sort_indices()
            add_gram(A.indptr, A.indices, A.data, d, N)
    scale = 1 / np.sqrt(N.diagonal())
    N *= scale
    N *= scale[:, None]
    for shift in SHIFTS:
        np.fill_diagonal(N, 1 + shift)
        factor, failed = lapack.dpotrf(N.T, lower=False, clean=False)
        if not failed:
            return lambda b: scale * lapack.dpotrs(factor, scale * b, lower=False)[0]
    raise np.linalg.LinAlgError("native met a singular Newton system")


def _sparse(terms: Sequence[tuple[Sparse, Floats]], diagonal: Floats) -> Solver:
    from convex_apps.linalg.sparse import Analysis

    entries = sum(float(np.sum(np.diff(A.tocsr().indptr) ** 2.0)) for A, _ in terms)
    require_memory(100 * min(entries, len(diagonal) ** 2.0), "The Newton system", "Use fewer links.")
    N = sp.csr_array(sum((A.T @ scale_rows(A, d) for A, d in terms), sp.diags_array(diagonal)))
    scale = 1 / np.sqrt(N.diagonal())
    N = sp.csr_array(sp.diags_array(scale) @ N @ sp.diags_array(scale))
    analysis = Analysis(N)
    require_memory(analysis.bytes, "The Newton system", "Use fewer links.")
    for shift in SHIFTS:
        if (factor := analysis.factor(N, shift=shift)) is not None:
            return lambda b: scale * factor.solve(scale * b)
    raise np.linalg.LinAlgError("native met a singular Newton system")


def scale_rows(A: Sparse, d: Floats) -> Sparse:
    A = A.tocsr()
    return sp.csr_array((A.data * np.repeat(d, np.diff(A.indptr)), A.indices, A.indptr), shape=A.shape)


class Products:
    """Products with `R Diag(d) R'` among some of the links."""

    def __init__(self, data: NetworkData) -> None:
        R = self._R = data.routing
        self.squares = R if data.unit_entries else R.power(2)
        self._by_link = None if data.unit_entries and R.nnz >= STREAMED_ENTRIES else R.tocsr()

    def among(self, links: Ints, d: Floats) -> Solver:
        if self._by_link is not None:
            A = self._by_link[links]
            routes = A.T
            return lambda v: A @ (d * (routes @ v))
        from convex_apps.network.engine.kernels import add_product

        R, whole = self._R, np.zeros(self._R.shape[0])

        def share(paths: slice) -> Floats:
            out = np.zeros(len(whole))
            add_product(R.indptr[paths.start : paths.stop + 1], R.indices, d[paths], whole, out)
            return out[links]

        def product(v: Floats) -> Floats:
            whole[links] = v
            return reduce(np.add, parallel_map(share, slices(len(d))))

        return product


def conjugate_gradients(
    product: Solver, b: Floats, diagonal: Floats, unit: Floats, accuracy: float, limit: int
) -> tuple[Floats, bool]:
    """An approximate solution, and whether the residual, measured in each link's `unit`, fell by `accuracy`."""
    x, residual = np.zeros(len(b)), b.copy()
    direction = residual / diagonal
    size, goal = residual @ direction, accuracy * np.linalg.norm(b / unit)
    for _ in range(limit):
        if not size > 0:
            return x, True
        image = product(direction)
        length = size / (direction @ image)
        x += length * direction
        residual -= length * image
        if np.linalg.norm(residual / unit) <= goal:
            return x, True
        scaled = residual / diagonal
        size, before = residual @ scaled, size
        direction = scaled + size / before * direction
    return x, False
