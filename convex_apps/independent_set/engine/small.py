"""The interior-point method of `interior.py` as one compiled loop, for graphs so small that calls would dominate.

It uses plain loops only, which compile in a few seconds.
"""

import numpy as np

from convex_apps.core.jit import fast_kernel
from convex_apps.core.types import Floats, Ints
from convex_apps.independent_set.engine.piece import Dual, Piece, Primal
from convex_apps.independent_set.engine.program import constraints, points, program

MOST_NODES, MOST_CONSTRAINTS = 48, 330  # beyond these BLAS wins


def fits(piece: Piece) -> bool:
    return piece.edges.n <= MOST_NODES and constraints(piece) <= MOST_CONSTRAINTS


def solve(piece: Piece, tol: float) -> tuple[Primal, Dual]:
    sdp = program(piece)
    n, k = len(sdp.C), len(sdp.y)
    squares, columns = np.zeros((10, n, n)), np.zeros((6, k))
    squares[0], squares[1] = sdp.P, -sdp.C
    squares[1, sdp.rows, sdp.columns] += sdp.y[sdp.owners]
    squares[1, sdp.columns, sdp.rows] = squares[1, sdp.rows, sdp.columns]
    i, j, owners = (array.astype(np.uint32) for array in (sdp.rows, sdp.columns, sdp.owners))
    _iterate(sdp.C, i, j, owners, sdp.signs, tol, np.empty((k, k)), *squares, *columns)
    return points(piece, *squares[:4])


@fast_kernel
def _factor(A: Floats, D: Floats, step: float, L: Floats) -> bool:
    """The Cholesky factor of the lower triangle of `A + step D`, if it has one."""
    for j in range(np.uint64(len(A))):
        pivot = A[j, j] + step * D[j, j]
        for c in range(j):
            pivot -= L[j, c] * L[j, c]
        if not pivot > 0:
            return False
        L[j, j] = pivot = np.sqrt(pivot)
        for i in range(j + np.uint64(1), np.uint64(len(A))):
            total = A[i, j] + step * D[i, j]
            for c in range(j):
                total -= L[i, c] * L[j, c]
            L[i, j] = total / pivot
    return True


@fast_kernel
def _substitute(L: Floats, b: Floats) -> None:
    """Overwrite b with the solution of `LL'x = b`."""
    for i in range(len(b)):
        total = b[i]
        for c in range(i):
            total -= L[i, c] * b[c]
        b[i] = total / L[i, i]
    for i in range(len(b) - 1, -1, -1):
        b[i] = total = b[i] / L[i, i]
        for c in range(i):
            b[c] -= L[i, c] * total


@fast_kernel
def _multiply(A: Floats, B: Floats, out: Floats) -> None:
    """`out = AB'`."""
    for i in range(len(A)):
        for j in range(len(A)):
            total = 0.0
            for c in range(len(A)):
                total += A[i, c] * B[j, c]
            out[i, j] = total


@fast_kernel
def _step(A: Floats, D: Floats, v: Floats, dv: Floats, L: Floats) -> float:
    """A step of at most 1 that stays well inside the cone."""
    step = 1.02
    for k in range(len(v)):
        if v[k] + step * dv[k] < 0:
            step = -v[k] / dv[k]
    shrink = 0.97
    while step > 1e-6 and not _factor(A, D, step, L):
        step *= shrink
        shrink *= 0.94
    return step * (0.9 + 0.078 * step)


@fast_kernel
def _iterate(
    C: Floats, rows: Ints, columns: Ints, owners: Ints, signs: Floats, tol: float, M: Floats,
    P: Floats, Z: Floats, P_factor: Floats, Z_factor: Floats, W: Floats, dP: Floats, dZ: Floats, R: Floats,
    S: Floats, T: Floats, dy: Floats, p: Floats, q: Floats, dp: Floats, dq: Floats, g: Floats,
) -> None:  # fmt: skip
    n, k = len(P), len(signs)
    primal = dual = 0.0
    for _ in range(60):
        if not (_factor(P, dP, primal, S) and _factor(Z, dZ, dual, T)):
            return
        gap = value = 0.0
        for i in range(n):
            for j in range(n):
                P[i, j] += primal * dP[i, j]
                Z[i, j] += dual * dZ[i, j]
                P_factor[i, j], Z_factor[i, j] = S[i, j] * (j <= i), T[i, j] * (j <= i)
                gap += P[i, j] * Z[i, j]
                value += P[i, j] * C[i, j]
                W[i, j] = i == j
        order = n
        for e in range(len(rows)):
            if signs[owners[e]]:
                a = owners[e]
                p[a], q[a] = 2 * signs[a] * P[rows[e], columns[e]], -signs[a] * Z[rows[e], columns[e]]
                gap += p[a] * q[a]
                order += 1
        if gap < tol * abs(value):
            return
        for i in range(n):
            _substitute(Z_factor, W[i])
        for a in range(k):
            for b in range(a + 1):
                M[a, b] = 0
            M[a, a] = p[a] / q[a] if signs[a] else 0.0
        for e in range(len(rows)):
            u, v, a = rows[e], columns[e], owners[e]
            for f in range(n if a == 0 and owners[n - 1] == 0 else e + 1):  # the trace owns the first n entries
                s, t = rows[f], columns[f]
                term = P[u, s] * W[v, t] + P[v, t] * W[u, s] + P[u, t] * W[v, s] + P[v, s] * W[u, t]
                M[a, owners[f]] += term * (0.5 if u == v else 1.0) * (0.5 if s == t else 1.0)
        for a in range(k):
            M[a, a] *= 1 + 1e-14
        if not _factor(M, M, 0.0, M):
            return
        mu = 0.0
        for corrected in range(2):
            if corrected:
                _multiply(dP, dZ, S)
                _multiply(S, W, T)
            for i in range(n):
                for j in range(n):
                    R[i, j] = mu * W[i, j] - P[i, j] - corrected * (T[i, j] + T[j, i]) / 2
            for a in range(k):
                g[a] = (mu - corrected * dp[a] * dq[a]) / q[a] - p[a] if signs[a] else 0.0
                dy[a] = -signs[a] * g[a]
            for e in range(len(rows)):
                dy[owners[e]] += R[rows[e], columns[e]] * (1 if rows[e] == columns[e] else 2)
            _substitute(M, dy)
            for e in range(len(rows)):
                dZ[rows[e], columns[e]] = dZ[columns[e], rows[e]] = dy[owners[e]]
            _multiply(P, dZ, S)
            _multiply(S, W, T)
            for i in range(n):
                for j in range(n):
                    dP[i, j] = R[i, j] - (T[i, j] + T[j, i]) / 2
            for e in range(0 if owners[n - 1] else n, len(rows)):  # rounding must not move the fixed entries
                u, v, a = rows[e], columns[e], owners[e]
                dp[a], dq[a] = 2 * signs[a] * dP[u, v], -signs[a] * dy[a]
                dP[u, v] = dP[v, u] = dP[u, v] * abs(signs[a])
            primal, dual = _step(P, dP, p, dp, S), _step(Z, dZ, q, dq, S)
            after = 0.0
            for i in range(n):
                for j in range(n):
                    after += (P[i, j] + primal * dP[i, j]) * (Z[i, j] + dual * dZ[i, j])
            for a in range(k):
                after += (p[a] + primal * dp[a]) * (q[a] + dual * dq[a])
            mu = (after / gap) ** 2 * gap / order
