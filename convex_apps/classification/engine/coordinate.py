"""Dual coordinate ascent with shrinking, for many columns.

A sweep costs one pass over the rows that still matter, and wide data is usually well conditioned, so a few dozen
sweeps do. The equality `y'a = 0` has an augmented Lagrangian term, whose multiplier is b.
"""

import math

import numpy as np
import scipy.sparse as sp

from convex_apps.classification.engine.hinge import Bounded, Hinge, Point, Tick
from convex_apps.classification.engine.loops import sweep, unsigned
from convex_apps.core.types import Floats

STIFFNESS = 30  # the term's curvature along y, over a row's own: b settles fast, and single steps barely feel it
REVIEW = 0.1  # all rows are swept again whenever the estimated gap has fallen by this factor
TRIAL = 0.15  # the share of the budget after which a rate that will not do is reason to give up


def minimize(problem: Hinge, tol: float, tick: Tick, start: Point | None, budget: float, seed: int) -> Bounded:
    """It gives up once it cannot expect to finish within `budget` passes over the data."""
    X, y, n = problem.X, problem.y, len(problem.y)
    arrays = unsigned(X) if sp.issparse(X) else (X.ravel(), None, np.arange(n + 1) * X.shape[1])
    table = np.zeros((n, 5))
    table[:, 0], table[:, 1], table[:, 2] = y, problem.caps, np.maximum(problem.squares, 1e-300)
    v = np.zeros(X.shape[1] + 1)
    if start is not None:
        table[:, 3] = problem.balanced(start.a)
        v[:-1], v[-1] = problem.combination(table[:, 3]), start.b
    stiffness = STIFFNESS * problem.squares.mean() / (n + STIFFNESS) * problem.intercept
    rng, everything = np.random.default_rng(seed), np.arange(n)
    rows, spent, reviewed, aim, progress = everything, 0.0, math.inf, 3 * tol, []
    while spent < budget:
        tick()
        sweep(*arrays, rng.permutation(rows), table, v, stiffness * n / max(len(rows), STIFFNESS))
        _, caps, _, a, excess = (table if len(rows) == n else table[rows]).T
        point = Point(v[:-1], v[-1], table[:, 3])
        v[-1] += stiffness * n / max(len(rows), STIFFNESS) * (point.a @ y)
        spent += len(rows) / n + 0.01
        total = point.a.sum()
        gap, worst = _estimate(caps, a, excess, total)
        if len(rows) == n:
            reviewed = gap
            tick(point, None, None)
            if gap <= aim:
                if (found := problem.bounded(point)).gap <= tol:
                    return found
                aim = gap * min(0.5, tol / found.gap)
        progress.append((spent, gap))
        if spent > TRIAL * budget and _forecast(progress, tol) > budget:
            break
        if len(rows) < n and (gap <= max(aim, REVIEW * reviewed) or len(progress) % 50 == 0):
            rows = everything
        else:
            rows = rows[~(((a == 0) & (excess > worst)) | ((a == caps) & (excess < -worst)))]
    return problem.bounded(Point(v[:-1], v[-1], table[:, 3]))


def _estimate(caps: Floats, a: Floats, excess: Floats, total: float) -> tuple[float, float]:
    """The relative gap and the worst violation, from the margins that the sweep met on its way."""
    over, under = np.maximum(excess, 0) * (a > 0), np.maximum(-excess, 0) * (a < caps)
    # A margin that falls short is either paid for, or mended by scaling w up.
    gap = a @ over + min((caps - a) @ under, total * under.max(initial=0))
    return float(gap / total) if total > 0 else math.inf, float(max(over.max(initial=0), under.max(initial=0)))


def _forecast(progress: list[tuple[float, float]], tol: float) -> float:
    """The passes by which the gap would close, at its rate over the latter half of the sweeps."""
    (before, old), (now, new) = progress[len(progress) // 2], progress[-1]
    if new <= tol or len(progress) < 6:
        return now
    return now + (now - before) * math.log(new / tol) / math.log(old / new) if old > new else math.inf
