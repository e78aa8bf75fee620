from fractions import Fraction

import numpy as np

import convex_apps as ca
from tests.case import Case

STAIRS = np.array([(0, 0), (1, 0), (1, 1), (2, 1), (2, 2)], dtype=float)
OPEN = ("CLARABEL", "SCS")


def path(n):
    return [(i, i + 1) for i in range(n - 1)]


def stairs(scale=1.0, slack=0.1):
    return ca.SemidefiniteEmbedding(scale * STAIRS, edges=path(5), slack=slack)


def parabola(n):
    points = [(i, (i - n // 2) ** 2 / 8) for i in range(n)]
    edges = [(i, j) for i in range(n) for j in range(i + 1, min(n, i + 4))]
    return ca.SemidefiniteEmbedding(points, edges=edges, slack=0)


def variance(points):
    columns = [[Fraction(x) for x in column] for column in np.transpose(points)]
    return float(sum(sum(x * x for x in column) - sum(column) ** 2 / len(column) for column in columns))


def doubled_end():
    """The stairs straighten to 0, 0, 0, 1, 2, 3, 4."""
    return ca.SemidefiniteEmbedding(STAIRS[[0, 0, 0, 1, 2, 3, 4]], edges=path(7))


def hexagon():
    """A cycle of unit edges opens to the regular polygon, here of radius 1."""
    return ca.SemidefiniteEmbedding.from_edges([*path(6), (5, 0)], 1.0)


def strut():
    """A triangle of unit edges with a tail, which points away from it."""
    return ca.SemidefiniteEmbedding.from_edges([(0, 1), (0, 2), (0, 3), (1, 2)], 1.0, slack=0)


ROOT = 3**0.5 / 2
CASES = [
    *(Case(f"stairs at slack {slack}", lambda slack=slack: stairs(slack=slack), 10) for slack in (0, 0.1, 1)),
    Case("tiny stairs", lambda: stairs(1e-6), 1e-11, well_scaled=False),
    Case("huge stairs", lambda: stairs(1e6, slack=0), 1e13, well_scaled=False),
    Case("rigid 12", lambda: parabola(12), variance(parabola(12).data.points), well_scaled=False, open_gap=OPEN),
    Case("rigid 24", lambda: parabola(24), 1853.1771, error=3e-8, well_scaled=False, open_gap=OPEN),
    Case("coincident points", doubled_end, variance([[0], [0], [0], [1], [2], [3], [4]])),
    Case("hexagon from lengths", hexagon, 6),
    Case("triangle with a tail", strut, variance([(0, 0), (ROOT, 0.5), (ROOT, -0.5), (-1, 0)])),
    Case("two points", lambda: ca.SemidefiniteEmbedding([[0.0], [2.0]]), 2),
]
