"""Bounds on the max-cut relaxation, from the graph and any candidate.

Lower: unit vectors u give the feasible `X = u u'`, of value `sum w (1 - <u_i, u_j>) / 2`.
Upper: if `Diag(y) - L / 4 >= 0`, then `<L, X> / 4 <= <Diag(y), X> = sum y` for every feasible X.
"""

import numpy as np
import scipy.sparse as sp

from convex_apps.core.certificate import Certificate
from convex_apps.core.checks import tamed
from convex_apps.core.types import Floats
from convex_apps.linalg.definite import psd_shift
from convex_apps.linalg.roundoff import down, enclose_sum, error_bound, up
from convex_apps.maxcut.data import MaxCutCandidate, MaxCutData

METHOD = "unit vectors give the lower bound; a Cholesky factorization proves Diag(y) - L/4 >= 0 for the upper"


def certify(data: MaxCutData, candidate: MaxCutCandidate, tol: float) -> tuple[MaxCutCandidate, Certificate]:
    V = unit_rows(tamed(candidate.vectors))
    given = tamed(candidate.multipliers)
    edges = data.edges
    if len(edges.weights) == 0:
        y, lower = np.maximum(given, 0), 0.0
    else:
        ends = np.concatenate([edges.tails, edges.heads])
        degree = np.bincount(ends, minlength=data.n)
        strength = np.bincount(ends, np.tile(np.abs(edges.weights), 2), minlength=data.n)
        # Each row of V is within gamma(rank + 3) of an exact unit vector, entry by entry.
        terms = (data.adjacency.sum(axis=1) - np.einsum("ik,ik->i", data.adjacency @ V, V)) / 4
        error = error_bound(strength, 3 * degree + 3 * V.shape[1] + 8) / 2
        lower = enclose_sum(down(terms - error))[0]
        # Rounding moves row i of the computed matrix by at most `error[i]` in sum, which its diagonal absorbs.
        shift = psd_shift(sp.diags_array(given) - data.laplacian / 4, tol * abs(lower) / (4 * data.n))
        y = up(given + up(shift + error_bound(strength + np.abs(given), 2 * degree + 2)))
    upper = enclose_sum(y)[1]
    certificate = Certificate(
        lower=lower,
        upper=upper,
        tol=tol,
        scale=max(abs(lower), abs(upper), scale_floor(edges.weights)),
        method=METHOD,
        residuals={"dual shift": np.max(y - given, initial=0)},
    )
    return MaxCutCandidate(V, y), certificate


def scale_floor(weights: Floats) -> float:
    """The least scale of a gap. It matters only where negative weights bring the optimum near zero."""
    heaviest = weights.max(initial=0) or -weights.min(initial=0)
    return float(max(heaviest, 1e-6 * np.abs(weights).sum()))


def unit_rows(V: Floats) -> Floats:
    """Each row at length one; a row of zeros becomes the first unit vector."""
    V = V.copy() if V.shape[1] else np.zeros((len(V), 1))
    V[np.abs(V).max(axis=1) < 1e-140, 0] = 1
    V /= np.sqrt(np.einsum("ik,ik->i", V, V))[:, None]
    return V
