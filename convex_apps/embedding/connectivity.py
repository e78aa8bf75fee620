"""A proved lower bound on lambda_2, the least `x'Lx / x'Wx` over `w'x = 0`, for a Laplacian L of any signs.

If `L - tW` has at most one negative eigenvalue for some t > 0, that one belongs to the constant vector, and
`lambda_2 >= t`. A sparse factorization counts its negative pivots; a dense one adds a multiple of `ww'`, which
can mend only one eigenvalue, and must then find none.
"""

import math
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from convex_apps.core.memory import require_memory
from convex_apps.core.types import Floats, Sparse
from convex_apps.embedding.data import EmbeddingData
from convex_apps.linalg.definite import DENSE_ORDER, dense_margins
from convex_apps.linalg.roundoff import down, error_bound, up

RESOLUTION = 1e-11  # of the search for lambda_2
GAP_SHARE = 0.02  # on large graphs the search ends once it could gain only this share of the gap
NEGLIGIBLE = 0.01  # a rounding margin under this share of the tolerance is not worth a second factorization


def connectivity_bound(data: EmbeddingData, m: Floats, guess: float, ceiling: float, tol: float) -> float:
    """At most lambda_2 if it is positive. `guess` is tried first, and `ceiling` is known to be above it."""
    L = data.laplacian(m)
    prove = _prover(data, L, m, tol)
    high = float(np.min(L.diagonal() / data.weights / (1 - data.weights / data.weights.sum())))
    high = min(high, ceiling) if ceiling > 0 else high
    if not high > 0:
        return 0.0
    best = prove(guess) if 1e-30 * high < guess <= high else 0.0
    if best * (1 + tol) >= ceiling > 0:
        return best
    low, fall = guess if best > 0 else 0.0, 1e-6
    while best <= 0:
        if fall > 1e30:
            return 0.0
        if (best := prove(low := high / (1 + fall))) <= 0:
            high, fall = low, 30 * fall
    while high / low - 1 > RESOLUTION + (GAP_SHARE * (1 - low / ceiling) if data.n > DENSE_ORDER else 0):
        if (proved := prove(t := math.sqrt(low) * math.sqrt(high))) > 0:
            best, low = max(best, proved), t
        else:
            high = t
    return best


def _prover(data: EmbeddingData, L: Sparse, m: Floats, tol: float) -> Callable[[float], float]:
    """A function from t to a bound on lambda_2 just under t, or to 0."""
    w, diagonal = data.weights, L.diagonal()
    strength = abs(data.incidence).T @ np.abs(m)
    analysis = None
    if data.n > DENSE_ORDER:
        from convex_apps.linalg.sparse import Analysis

        analysis = Analysis(L)
        require_memory(analysis.bytes, "The factorization that proves the bound", "Use fewer points.")

    def margins(t: float, held: Floats) -> Floats | None:
        """e such that `L - tW - Diag(held) + Diag(e)` has at most one negative eigenvalue."""
        if analysis is None:
            A = L.toarray()
            np.fill_diagonal(A, diagonal - t * w - held)
            found = dense_margins(A + np.outer(w, w) * (2 * t / w.sum()))
        else:
            factor = analysis.factor(sp.csr_array(L - sp.diags_array(t * w + held)), negatives=1)
            found = None if factor is None else factor.margins()
        # The second term bounds each row's sum of errors in forming the matrix.
        return None if found is None else up(found + error_bound(2 * strength + 3 * t * w + held, data.degrees + 6))

    def prove(t: float) -> float:
        if (e := margins(t, held := np.zeros(data.n))) is None:
            return 0.0
        # Large multipliers make large margins at a few nodes. Holding those back first costs only their average.
        if np.max(e / w) > NEGLIGIBLE * tol * t and (e := margins(t, held := 1.05 * e)) is None:
            return 0.0
        return down(t - up(float(np.max(np.maximum(e - held, 0) / w)), 2))

    return prove
