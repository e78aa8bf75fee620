"""Theta as a semidefinite program with a strictly feasible start, in whichever form has fewer constraints.

    maximize <C, P>  over P >= 0 with each <A_k, P> as at the start;  minimize over Z = sum y_k A_k - C >= 0

Each A_k is a pattern of ones. By edges, P is X and the constraints are the trace and the edges. By non-edges, P is
`[[t, r'], [r, I - Y/t]]`, the constraints fix its border, diagonal and non-edges, and X is a block of Z.
"""

from dataclasses import dataclass

import numpy as np

from convex_apps.core.types import Floats, Ints
from convex_apps.independent_set.engine.piece import Dual, Piece, Primal


@dataclass(frozen=True)
class Program:
    """Entry e lies at `(rows[e], columns[e])` and its mirror image, and belongs to constraint `owners[e]`.

    A constraint with a sign s is the inequality `s <A_k, P> >= 0`, whose multiplier has `s y_k <= 0`.
    """

    C: Floats
    P: Floats
    rows: Ints
    columns: Ints
    owners: Ints
    y: Floats
    signs: Floats


def by_edges(piece: Piece) -> bool:
    n, m = piece.edges.n, len(piece.edges)
    return piece.pairs is not None or (not piece.prime and m <= n * (n - 1) // 2 - m + 2 * n)


def constraints(piece: Piece) -> int:
    n, m = piece.edges.n, len(piece.edges)
    return m + 1 + len(piece.pairs or ()) if by_edges(piece) else n * (n - 1) // 2 - m + 2 * n


def program(piece: Piece) -> Program:
    edges, r, n = piece.edges, piece.roots, piece.edges.n
    nodes, total = np.arange(n), float(piece.weights.sum())
    if by_edges(piece):
        y, signs = np.zeros((2, constraints(piece)))
        y[0], P, rows, columns = 1.2 * total, np.eye(n) / n, [nodes, edges.tails], [nodes, edges.heads]
        if piece.pairs is not None:
            signs[len(edges) + 1 :], y[len(edges) + 1 :] = 1, -0.1 * total / n
            P += piece.pairs.dense(0.5 / n**2)
            rows, columns = [*rows, piece.pairs.tails], [*columns, piece.pairs.heads]
        owners = np.maximum(np.arange(1 - n, len(y)), 0)
        return Program(r[:, None] * r, P, np.concatenate(rows), np.concatenate(columns), owners, y, signs)
    pairs = edges.complement()
    C, P, y = np.zeros((n + 1, n + 1)), np.eye(n + 1), np.zeros(2 * n + len(pairs))
    C[n, n], P[n, n], P[n, :n], P[:n, n], y[:n] = -1, 3 * total, r, r, 1
    signs = np.zeros(len(y))
    if piece.prime:
        signs[2 * n :], y[2 * n :] = -1, 0.5 / n
        P[:n, :n] -= pairs.dense(0.5 / n)
    rows, columns = [nodes, nodes, pairs.tails], [nodes, np.full(n, n), pairs.heads]
    return Program(C, P, np.concatenate(rows), np.concatenate(columns), np.arange(len(y)), y, signs)


def points(piece: Piece, P: Floats, Z: Floats, P_factor: Floats, Z_factor: Floats) -> tuple[Primal, Dual]:
    """Theta's own points, from the program's and their Cholesky factors."""
    n = piece.edges.n
    if len(P) == n:
        Y = -(Z + piece.roots[:, None] * piece.roots)
        return piece.primal(P_factor), piece.dual(Y, float(-Y[0, 0]))
    return piece.primal(Z_factor[:n, :n]), piece.dual(-P[n, n] * P[:n, :n], float(P[n, n]))
