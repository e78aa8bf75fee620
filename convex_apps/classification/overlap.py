"""Finding a witness that the classes overlap. `witness.refute` checks whatever is found here."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from convex_apps.classification.data import SVMData
from convex_apps.classification.rows import dense
from convex_apps.classification.witness import refute
from convex_apps.core.checks import tamed
from convex_apps.core.types import Floats, Matrix

DENSE_ENTRIES = 4e6  # up to here the correction of a witness is a dense least-squares problem
CORRECTIONS = 8
NEGLIGIBLE = 1e-9  # of the largest weight: such a point is taken to be no part of the witness
LSQR_STEPS = 300


def refute_equal_rows(data: SVMData) -> None:
    """Raise if two equal rows have opposite labels."""
    X, y = data.X, data.signs
    direction = np.random.default_rng(0).random(X.shape[1])
    keys = X @ direction if sp.issparse(X) else np.einsum("ij,j->i", X, direction)  # BLAS may round equal rows apart
    seen: dict[bytes, int] = {}
    for i in np.flatnonzero(np.isin(keys, np.intersect1d(keys[y > 0], keys[y < 0]))):
        j = seen.setdefault((dense(X[[i]]) + 0.0).tobytes(), int(i))
        if y[i] != y[j]:
            refute(data, np.bincount([i, j], minlength=data.n).astype(np.float64))


def refute_nearby(
    data: SVMData, multipliers: Floats, points: Matrix | None = None, tick: Callable[[], None] = lambda: None
) -> None:
    """Correct rough weights until they are a witness, and raise; or give up. `points` are the rows in feature space.

    Each step is the least change, relative to the weights, that makes the means coincide.
    """
    if points is None:
        points = data.rows.matrix if data.linear else data.factor
    a = np.maximum(tamed(multipliers), 0)
    for _ in range(CORRECTIONS):
        tick()
        if not a.any():
            return
        a = np.where(a > NEGLIGIBLE * a.max(), a / a.max(), 0)
        rows = np.flatnonzero(a)
        root = np.sqrt(a[rows])
        before = a.sum()
        a[rows] = np.maximum(root * _project(points[rows], root * data.signs[rows], root, data.intercept), 0)
        if a.sum() < NEGLIGIBLE * before:
            return  # these points are independent
        refute(data, a)


def _project(points: Matrix, factors: Floats, v: Floats, intercept: bool) -> Floats:
    """The part of v that is orthogonal to every column of `Diag(factors) [points, 1]`."""
    if sp.issparse(points):
        points = points[:, np.unique(points.indices)]
    ones = np.ones((len(v), int(intercept)))
    if len(v) * points.shape[1] <= DENSE_ENTRIES or not sp.issparse(points):
        A = factors[:, None] * np.hstack([dense(points), ones])
        A /= np.maximum(np.linalg.norm(A, axis=0), 1e-300)
        return np.asarray(v - A @ np.linalg.lstsq(A, v, rcond=1e-15)[0])
    from scipy.sparse.linalg import lsqr, norm

    B = sp.diags_array(factors) @ sp.hstack([points, ones], format="csr")
    B = B @ sp.diags_array(1 / np.maximum(norm(B, axis=0), 1e-300))
    # Solving for the correction from the residual keeps its accuracy relative to that residual.
    return np.asarray(v - lsqr(B.T, v @ B, atol=1e-10, btol=1e-10, iter_lim=LSQR_STEPS)[0])
